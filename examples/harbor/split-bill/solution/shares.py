def split_cents(total, weights):
    if not any(weights) or min(weights) < 0:
        raise ValueError("weights must not be negative, and one must be above zero")
    if total < 0:
        return [-share for share in split_cents(-total, weights)]
    parts = [divmod(total * weight, sum(weights)) for weight in weights]
    shares = [share for share, _ in parts]
    by_loss = sorted(range(len(parts)), key=lambda index: -parts[index][1])
    for index in by_loss[: total - sum(shares)]:
        shares[index] += 1
    return shares


def format_cents(cents):
    whole, part = divmod(abs(cents), 100)
    return f"{'-' if cents < 0 else ''}{whole}.{part:02}"
