"""Translation by a Hugging Face sequence-to-sequence model on this machine."""

from collections.abc import Iterator, Sequence

from factloom.console import warn
from factloom.errors import InputError
from factloom.settings.translation import TranslationSettings

_BATCH = 32
_LONGEST = 256  # tokens of a sentence that are read
_NAMES = {"es": "Spanish", "pt": "Portuguese", "fr": "French", "de": "German", "it": "Italian"}


class Local:
    def __init__(self, settings: TranslationSettings) -> None:
        import torch
        from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

        try:
            self._tokenizer = AutoTokenizer.from_pretrained(settings.model)
            model = AutoModelForSeq2SeqLM.from_pretrained(settings.model)
        except (OSError, ValueError, ImportError) as error:
            reason = str(error).strip().splitlines()[0]
            raise InputError(f"cannot load translate.model {settings.model!r}: {reason}") from error
        self._model = model.to("cuda" if torch.cuda.is_available() else "cpu")

    def batches(self, texts: Sequence[str]) -> Iterator[list[str]]:
        by_length = sorted(texts, key=lambda text: (len(text), text))
        return (by_length[start : start + _BATCH] for start in range(0, len(texts), _BATCH))

    def translate(self, language: str, texts: list[str]) -> list[str]:
        if "t5" in self._model.config.model_type:
            source = f" {_NAMES[language]}" if language in _NAMES else ""
            texts = [f"Translate{source} to English: {text}" for text in texts]
        inputs = self._tokenizer(
            texts, padding=True, truncation=True, max_length=_LONGEST, return_tensors="pt"
        ).to(self._model.device)
        if cut := int((inputs.attention_mask.sum(dim=1) == _LONGEST).sum()):
            warn(f"sentences translated only up to their token {_LONGEST}: {cut}.")
        outputs = self._model.generate(
            inputs.input_ids,
            attention_mask=inputs.attention_mask,
            max_new_tokens=inputs.input_ids.shape[1] + 8,
            do_sample=False,
            num_beams=1,
        )
        return self._tokenizer.batch_decode(outputs, skip_special_tokens=True)
