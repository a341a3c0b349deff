import sys
from itertools import groupby


def main():
    words = sys.stdin.read().replace(",", " ").split()
    for word in words:
        if not (word.isascii() and word.isdigit()):
            print(f"not a number: {word}", file=sys.stderr)
            return 2
    parts = []
    for _, group in groupby(enumerate(sorted(set(map(int, words)))), lambda pair: pair[1] - pair[0]):
        run = [str(number) for _, number in group]
        parts += [f"{run[0]}-{run[-1]}"] if len(run) >= 3 else run
    if parts:
        print(",".join(parts))
    return 0


if __name__ == "__main__":
    sys.exit(main())
