def free_slots(busy, start, end, shortest):
    if any(finish < begin for begin, finish in [*busy, (start, end)]):
        raise ValueError("a period finishes before it begins")
    gaps, free_from = [], start
    for begin, finish in [*sorted(pair for pair in busy if pair[0] < pair[1]), (end, end)]:
        until = min(begin, end)
        if until - free_from >= max(shortest, 1):
            gaps.append((free_from, until))
        free_from = max(free_from, finish)
    return gaps
