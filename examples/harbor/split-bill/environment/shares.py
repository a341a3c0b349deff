def split_cents(total, weights):
    if not weights:
        raise ValueError("there is nobody to pay")
    return [round(total * weight / sum(weights)) for weight in weights]


def format_cents(cents):
    whole, part = divmod(abs(cents), 100)
    return f"{'-' if cents < 0 else ''}{whole}.{part:02}"
