"""What each provider's chat-completions interface takes."""

from typing import NamedTuple

from focusgui.core.choices import ProviderName


class Provider(NamedTuple):
    video: bool = False  # otherwise a clip goes as frames
    audio: bool = False  # otherwise sound goes as a transcript
    streams: bool = False  # it answers in no other way
    limit: str = "max_tokens"


PROVIDERS: dict[ProviderName, Provider] = {
    "vllm": Provider(video=True, audio=True),
    # Its models that hear take no images, and those that reason reject `max_tokens`.
    "openai": Provider(limit="max_completion_tokens"),
    "gemini": Provider(audio=True),
    # It allows one kind of media beside text, which has to be the screenshot's, and rejects short clips.
    "dashscope": Provider(streams=True),
}
_HOSTS: dict[str, ProviderName] = {
    ".openai.com": "openai",
    ".openai.azure.com": "openai",
    ".googleapis.com": "gemini",
    ".aliyuncs.com": "dashscope",
}


def provider_of(host: str) -> ProviderName:
    """Our own server takes what vLLM does."""
    return next((name for ending, name in _HOSTS.items() if host.endswith(ending)), "vllm")
