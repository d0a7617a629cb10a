"""What can go wrong between bayplan and an API server. Commands show these as they show bad input."""

from bayplan.kube.document import InputError


class CredentialError(InputError):
    """Credentials could not be had, or the server does not accept them."""


class ApiError(InputError):
    """The server's refusal, with its HTTP status. Status 0 means that no usable answer came."""

    def __init__(self, status: int, cause: str, retry_after: float = 0, said: str = "") -> None:
        super().__init__(cause)
        self.status, self.retry_after = status, retry_after
        self.said = said  # the server's own message

    @property
    def may_pass(self) -> bool:
        """Whether asking again could give another answer."""
        return self.status in (0, 429) or self.status >= 500
