def batches(items, size):
    result, batch = [], []
    for item in items:
        batch.append(item)
        if len(batch) == size:
            result.append(batch)
            batch = []
    return result
