"""How Spanish and Portuguese text becomes English."""

from typing import Literal

from pydantic import Field

from factloom.settings.section import Section

_SAFE_ADDRESS = r"^(https://[^\s@?]+|http://(127\.0\.0\.1|localhost)(:\d+)?)$"


class TranslationSettings(Section):
    backend: Literal["local", "google"] = "local"
    """`local` runs a Hugging Face model. `google` sends the text to Google Cloud Translation."""
    model: str = Field(default="google/flan-t5-base", min_length=1)
    """The local model: a T5 that follows instructions, or one that only translates to English."""
    budget: int = Field(default=500_000, ge=0)
    """The most characters that one run may send to Google."""
    endpoint: str | None = Field(default=None, pattern=_SAFE_ADDRESS)
    """Another address for Google's API, such as a proxy. It needs an API key."""

    @property
    def engine(self) -> str:
        """What decides the translations, and so names them in the memory."""
        return "google" if self.backend == "google" else f"local:{self.model}"
