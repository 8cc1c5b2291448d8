"""Turns texts into vectors, through the OpenAI-compatible service that the owner has configured, if any."""

from collections.abc import Sequence

from pydantic import BaseModel, FiniteFloat, ValidationError

from hub.api import Model, Workspace, load
from hub.api.endpoints import Endpoint, EndpointError

_REFUSED = (400, 413, 422)


class _Item(BaseModel):
    index: int = 0
    embedding: list[FiniteFloat]


class Embeddings(Endpoint):
    model: str

    async def embed(self, texts: Sequence[str], timeout: float = 120) -> list[list[float]]:
        body = {"model": self.model, "input": list(texts), "encoding_format": "float"}
        answer = await self.request("POST", "/embeddings", json=body, timeout=timeout)
        try:
            items = sorted((_Item.model_validate(item) for item in answer["data"]), key=lambda item: item.index)
        except (KeyError, TypeError, ValidationError):
            items = []
        if len(items) != len(texts) or not all(item.embedding for item in items):
            raise EndpointError("The embeddings service did not answer with one vector for each text.")
        return [item.embedding for item in items]

    async def embed_each(self, texts: Sequence[str]) -> list[list[float]]:
        """A text that the service refuses gets an empty vector, so that it can't hold up the others for ever."""
        try:
            return await self.embed(texts)
        except EndpointError as error:
            if error.answered not in _REFUSED:
                raise
        if half := len(texts) // 2:
            return await self.embed_each(texts[:half]) + await self.embed_each(texts[half:])
        await self.embed(["hello"])  # raises if it is the model or the request that is refused
        return [[]]


class _Settings(Model):
    embeddings: Embeddings | None = None


def configured(workspace: Workspace) -> Embeddings | None:
    return load(_Settings, workspace.settings).embeddings
