import argparse
import sys
from collections import Counter

parser = argparse.ArgumentParser()
parser.add_argument("--top", type=int)
top = parser.parse_args().top
if top is not None and top < 1:
    parser.error("--top must be at least 1")

counts = Counter(line for line in sys.stdin.read().splitlines() if line.strip())
for line, count in counts.most_common(top):
    print(count, line)
