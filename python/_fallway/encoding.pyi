from typing import Any

def encode_to_list(encoder_address: int, text: str | bytes, /) -> Any:
    """The list of ids that fwy_encode gives, or else its status."""

def list_rows(encoder_address: int, member: str, /) -> list[list[Any]]:
    """Each row's part of a member of fwy_encoding, with a tuple for each pair of offsets."""
