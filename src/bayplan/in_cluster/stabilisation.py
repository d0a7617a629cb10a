"""Holding a replica count up until a lower one has been wanted for a while."""


class Window:
    """Starts as if the present count had been wanted until now, since nothing is known of the time before."""

    def __init__(self, seconds: float, replicas: int) -> None:
        self._seconds, self._wanted = seconds, replicas
        self._until: dict[int, float] = {}  # when each count that was once wanted stops holding

    def floor(self, now: float, wanted: int) -> tuple[int, float]:
        """The most that was wanted within the window, and in how many seconds that figure falls (0 if it will not)."""
        self._until[self._wanted], self._wanted = now + self._seconds, wanted
        self._until = {count: until for count, until in self._until.items() if until > now and count > wanted}
        highest = max(self._until, default=wanted)
        return highest, self._until.get(highest, now) - now
