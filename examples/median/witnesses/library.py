import statistics


def median(values):
    if not values:
        raise ValueError("no values")
    return statistics.median(values)
