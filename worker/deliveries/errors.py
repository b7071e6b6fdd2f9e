"""Why a delivery did not arrive."""

from collections.abc import Iterator
from contextlib import contextmanager


class DeliveryError(Exception):
    """Any viewer may read its text, so it quotes no address, secret or answer."""

    def __init__(self, message: str, final: bool = False) -> None:
        super().__init__(message)
        # Trying again cannot help until someone changes something.
        self.final = final


@contextmanager
def over_http() -> Iterator[None]:
    import httpx

    try:
        yield
    except httpx.TimeoutException:
        raise DeliveryError("The receiver did not answer in time.") from None
    except httpx.HTTPError as error:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            raise DeliveryError("The receiver's certificate is not trusted.") from None
        raise DeliveryError(
            f"The connection failed ({type(error).__name__}). Check that the receiver is running."
        ) from None


def check_status(status: int) -> None:
    if not 200 <= status < 300:
        note = " Redirects are not followed: give the final address." if status // 100 == 3 else ""
        raise DeliveryError(f"The receiver answered HTTP {status}.{note}", final=status == 410)
