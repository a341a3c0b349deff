from collections import deque


class RateLimiter:
    def __init__(self, limit, window):
        if limit < 1:
            raise ValueError("limit must be at least 1")
        self.limit, self.window = limit, window
        self.times = deque()

    def allow(self, now):
        while self.times and now - self.times[0] >= self.window:
            self.times.popleft()
        self.times.append(now)
        return len(self.times) <= self.limit
