"""Chat completions, as OpenAI, OpenRouter and compatible servers offer them."""

import httpx2
import openai

from testgen.models.base import Reply, Request
from testgen.models.hosted.endpoint import Endpoint
from testgen.models.hosted.wire import TIMEOUT, Body, events, fault_from_sdk
from testgen.models.replies import chat_body, read_chat


class OpenAIApi:
    def __init__(self, endpoint: Endpoint, http: httpx2.Client) -> None:
        self._model = endpoint.model
        self._client = openai.OpenAI(
            api_key=endpoint.key or "none",  # without one, the SDK looks in the environment
            base_url=endpoint.url,
            http_client=http,
            timeout=TIMEOUT,
            max_retries=0,
        )
        # The SDK turns several OPENAI_* variables into headers, which are not for other providers.
        kept = ("accept", "content-type", "user-agent", "authorization")
        extra = [name for name in self._client.default_headers if name.lower() not in kept]
        self._headers: dict[str, str | openai.Omit] = {}
        if endpoint.provider != "openai":
            self._headers = dict.fromkeys(extra, openai.omit)
            self._headers["Authorization"] = f"Bearer {self._client.api_key}"

    def body(self, request: Request) -> Body:
        return {"model": self._model} | chat_body(request)

    def send(self, body: Body, request: Request) -> Reply:
        try:
            with self._client.post(
                "/chat/completions",
                body=body,
                options={"headers": self._headers},
                cast_to=object,
                stream=True,
                stream_cls=openai.Stream[object],
            ) as stream:
                return read_chat(events(stream.response, stream), request)
        except openai.APIError as error:
            raise fault_from_sdk(error) from None
