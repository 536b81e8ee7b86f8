"""A LangChain chat model that runs in this process, on transformers."""

import gc
import json
import math
import re
import threading
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import torch
import transformers
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from ethogram.agents.hf import hub
from ethogram.agents.hf.kernels import speed_up
from ethogram.agents.hf.sampling import OVERFLOW, checked
from ethogram.agents.hf.tree import PlainScorer, Query, scorer_for
from ethogram.agents.hf.writing import Writing
from ethogram.envs.core.words import count_words
from ethogram.envs.errors import InputError, needs_extra
from ethogram.policies.decision import Message
from ethogram.policies.llm.model import CallFailed, CallOptions, Response
from ethogram.policies.llm.recall import alternating
from ethogram.policies.llm.reply import answer_at, marks_thought, open_thought, written_text

Scoring = tuple[Sequence[Message] | str, Sequence[Sequence[str]]]
"""Messages or a prompt as the model reads it, and the spellings of each candidate for how the reply starts."""

TEMPLATE_DATE = date(2026, 1, 1)
"""What a chat template gets as today's date, so that a run can be repeated on another day."""

_TODAY = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")
_ROLES = {"human": "user", "ai": "assistant"}
COMPUTING = threading.RLock()
"""Held while a model runs: agents may share one with its prefix tree, and all share torch's generator."""


class EmbeddedChat(BaseChatModel):
    """`model` is a name on the Hugging Face hub or a folder, of a model or an adapter. It loads on first use."""

    model: str
    revision: str | None = None
    dtype: str | None = None
    device: str | None = None
    temperature: float = 1.0
    max_tokens: int = 256
    adapter: hub.Adapter | None = None
    """Set from `model`."""

    def __init__(self, **fields: Any) -> None:
        super().__init__(**fields)
        self.device = hub.pick_device(self.device)
        self.dtype = hub.pick_dtype(self.dtype, self.device)
        self.revision = hub.pin_revision(self.model, self.revision)
        self.adapter = hub.adapter_of(self.model, self.revision)

    @property
    def _llm_type(self) -> str:
        return "hf"

    @property
    def _identifying_params(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("model", "revision", "dtype", "temperature", "max_tokens")}
        return own | (self.adapter._asdict() if self.adapter else {})

    def _load(self, loader: Any, of_base: bool = True, **arguments: Any) -> Any:
        name, revision = self.adapter if self.adapter and of_base else (self.model, self.revision)
        try:
            pinned = None if Path(name).is_dir() else revision
            return loader.from_pretrained(name, revision=pinned, trust_remote_code=False, **arguments)
        except Exception as error:  # transformers, safetensors and the hub each raise their own kinds
            raise InputError(f"hf:{name} can't be loaded as a chat model: {_cause(error)}") from None

    def _with_adapter(self, network: Any) -> Any:
        """The adapter is merged into the weights, so it costs no time."""
        try:
            from peft import PeftModel
        except ImportError:
            raise needs_extra(f"hf:{self.model} is an adapter, which", "lora") from None
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("error", "Found missing adapter keys")
                pinned = None if Path(self.model).is_dir() else self.revision
                adapted: Any = PeftModel.from_pretrained(network, self.model, revision=pinned)
            return adapted.merge_and_unload(safe_merge=True)
        except Exception as error:
            raise InputError(f"hf:{self.model} can't be applied to its base model: {_cause(error)}") from None

    @cached_property
    def tokenizer(self) -> Any:
        tokenizer = self._load(transformers.AutoTokenizer, not Path(self.model, "tokenizer_config.json").is_file())
        if not getattr(tokenizer, "chat_template", None):
            raise InputError(f"hf:{self.model} has no chat template. Use an instruction-tuned model.")
        tokenizer.clean_up_tokenization_spaces = False  # a reply is stored as it was written
        return tokenizer

    @cached_property
    def network(self) -> Any:
        dtype = getattr(torch, str(self.dtype))
        network, loaded = self._load(transformers.AutoModelForCausalLM, dtype=dtype, output_loading_info=True)
        if missing := sorted(loaded["missing_keys"]):
            raise InputError(
                f"hf:{self.model} lacks {len(missing):,} of its weights, such as {missing[0]}, "
                "so it would play with random ones. Download or save it again."
            )
        return speed_up((self._with_adapter(network) if self.adapter else network).to(self.device).eval())

    @cached_property
    def scorer(self) -> PlainScorer:
        return scorer_for(self.network)

    @cached_property
    def context_length(self) -> float:
        config = self._load(transformers.AutoConfig).get_text_config()
        return getattr(config, "max_position_embeddings", None) or math.inf

    @cached_property
    def takes_system(self) -> bool:
        self.render([Message("user", "Hello.")])  # a template that takes nothing is an error
        try:
            return "Be brief." in self.render([Message("system", "Be brief."), Message("user", "Hello.")])
        except InputError:
            return False

    def weight_bytes(self) -> int:
        """Without loading or downloading the weights."""
        config = self._load(transformers.AutoConfig)
        try:
            with torch.device("meta"):
                shell = transformers.AutoModelForCausalLM.from_config(config)
        except ValueError as error:
            raise InputError(f"hf:{self.model} can't be loaded as a chat model: {_cause(error)}") from None
        return int(shell.num_parameters() * getattr(torch, str(self.dtype)).itemsize)

    def unload(self) -> None:
        """Free the weights. They load again when they are needed."""
        self.__dict__.pop("scorer", None)
        if self.__dict__.pop("network", None) is not None:
            gc.collect()  # its layers refer to themselves

    @cached_property
    def _template(self) -> str:
        """With the date written in, since transformers lets no function be passed to a template."""
        try:
            template = self.tokenizer.get_chat_template()
        except (AttributeError, ValueError) as error:
            raise InputError(f"hf:{self.model} has no chat template that can be used: {_cause(error)}") from None
        return _TODAY.sub(lambda call: json.dumps(TEMPLATE_DATE.strftime(call[2])), template)

    def render(self, messages: Sequence[Message], think: bool = False) -> str:
        prefilled, template = messages[-1].role == "assistant", self._template
        try:
            return str(
                self.tokenizer.apply_chat_template(
                    [{"role": role, "content": self._as_text(content)} for role, content in messages],
                    chat_template=template,
                    tokenize=False,
                    add_generation_prompt=not prefilled,
                    continue_final_message=prefilled,
                    enable_thinking=think,
                    thinking=think,
                )
            )
        except Exception as error:  # a template is a program, and may raise anything
            raise InputError(f"the chat template of hf:{self.model} failed: {_cause(error)}") from None

    def _as_text(self, content: str) -> str:
        """A control token that a message spells out gets a space, or a peer could end the turn and open another."""
        return self._control.sub(lambda token: f"{token[0][0]} {token[0][1:]}", content)

    @cached_property
    def _control(self) -> re.Pattern[str]:
        tokens = self.tokenizer.convert_ids_to_tokens(sorted(self._unspoken))
        return re.compile("|".join(re.escape(token) for token in tokens if len(token) > 1) or "(?!)")

    def _encode(self, text: str) -> tuple[int, ...]:
        return tuple(self.tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])

    def _continuation(self, tail: str, spelling: str) -> tuple[int, ...]:
        """The spelling's tokens where it follows `tail`, since some tokenizers treat the start of a text apart."""
        before, joined = self._encode(tail), self._encode(tail + spelling)
        return joined[len(before) :] if joined[: len(before)] == before else self._encode(spelling)

    def _too_long(self, needed: int) -> Response:
        note = f"the prompt needs {needed:,} tokens, and {self.model} holds {self.context_length:,}"
        return Response(stop="too_long", note=note)

    def score(self, requests: Sequence[Scoring]) -> Iterator[tuple[int, Response]]:
        """Each request's index and its candidates' probabilities, as they are finished."""
        queries: list[Query] = []
        owners: list[int] = []
        spellings: dict[int, list[set[tuple[int, ...]]]] = {}
        for index, (messages, candidates) in enumerate(requests):
            text = messages if isinstance(messages, str) else self.render(messages)
            prompt = self._encode(text)
            tokens = [{self._continuation(text[-20:], spelling) for spelling in candidate} for candidate in candidates]
            asked = [Query(prompt, continuation) for continuation in sorted(set().union(*tokens))]
            if (needed := max(len(query.inputs) for query in asked)) > self.context_length:
                yield index, self._too_long(needed)
                continue
            spellings[index] = tokens
            queries += asked
            owners += [index] * len(asked)
        found: dict[int, dict[tuple[int, ...], float]] = {index: {} for index in spellings}
        for place, logprob in self.scorer.score(queries) if queries else ():
            if math.isnan(logprob):
                raise CallFailed(OVERFLOW)
            index = owners[place]
            found[index][queries[place].continuation] = logprob
            if len(found[index]) == len(set().union(*spellings[index])):
                yield index, _normalised(spellings[index], found[index], len(queries[place].prompt))

    def replies(self, requests: Sequence[Any]) -> Iterator[tuple[int, Response]]:
        """Each request's index and its reply, as they are finished. Those that fit the tree go together.

        A request is messages, a seed, the words that are enough, and optionally its `CallOptions`.
        """
        writing = Writing(self)
        for index, request in enumerate(requests):
            yield from writing.start(index, *request)
        while writing:
            yield from writing.step()

    def _prompt(self, messages: Sequence[Message], options: CallOptions) -> tuple[int, ...]:
        """A reply that is held to a schema has no room for thinking."""
        think = options.think and not options.constraint
        if think and messages[0].role == "system" and self._system_stops_thinking:
            messages = alternating([Message("user", messages[0].content), *messages[1:]])
        return self._encode(self.render(messages, think))

    @cached_property
    def _system_stops_thinking(self) -> bool:
        """Some templates, such as Granite's, ask for thinking in a system message of their own, which ours replaces."""
        plain = [Message("user", "Hello.")]
        briefed = [Message("system", "Be brief."), *plain]
        return self.render(plain, True) != self.render(plain) and self.render(briefed, True) == self.render(briefed)

    def _guide(self, options: CallOptions) -> Any:
        from ethogram.agents.hf.guide import Guide

        return Guide(self._vocabulary, options.constraint).masked if options.constraint and self._vocabulary else None

    @cached_property
    def _vocabulary(self) -> Any:
        """The tokenizer as llguidance takes it. None for a kind that it can't read."""
        from llguidance.hf import from_tokenizer

        try:
            return from_tokenizer(self.tokenizer, self.network.config.get_text_config().vocab_size, self._ends)
        except ValueError:
            return None

    @cached_property
    def _ends(self) -> list[int]:
        """The tokens that end a reply: the generation config's, and the tokenizer's own."""
        ends = self.network.generation_config.eos_token_id
        return sorted({*(ends if isinstance(ends, list) else [ends]), self.tokenizer.eos_token_id} - {None})

    @cached_property
    def _unspoken(self) -> set[int]:
        """The special tokens, but for those that mark thinking."""
        added = {index: token.content for index, token in self.tokenizer.added_tokens_decoder.items() if token.special}
        special = dict(zip(self.tokenizer.all_special_ids, self.tokenizer.all_special_tokens, strict=False)) | added
        return {index for index, text in special.items() if not marks_thought(text)}

    def _text(self, prompt: Sequence[int], written: list[int]) -> tuple[str, str]:
        """The reply, and the thinking that the tokenizer's own parser sets apart.

        Without such a parser the thinking stays in the reply, with its marks: also one that the chat template wrote.
        """
        if getattr(self.tokenizer, "response_template", None):
            return self._parsed(prompt, written)
        opened = open_thought(self.tokenizer.decode(list(prompt[-12:])))
        return opened + str(self.tokenizer.decode([token for token in written if token not in self._unspoken])), ""

    def _parsed(self, prompt: Sequence[int], written: list[int]) -> tuple[str, str]:
        """Only the message's `content` is speech. Output that breaks the model's own format has none."""
        try:
            message = self.tokenizer.parse_response(written, prefix=list(prompt))
        except ValueError:
            return "", str(self.tokenizer.decode(written))
        thoughts = [text for field, text in message.items() if field not in ("role", "content") and type(text) is str]
        return self._control.sub("", str(message.get("content") or "")), "\n".join(thoughts)

    def _is_whole(self, prompt: Sequence[int], words: int, written: list[int]) -> bool:
        return written[-1] in self._ends or (
            words > 0 and words < count_words(written_text(self._text(prompt, written)[0]))
        )

    def _response(
        self, prompt: Sequence[int], written: list[int], options: CallOptions, stopped: bool = False
    ) -> Response:
        text, thinking = self._text(prompt, written)
        ended = stopped or written[-1] in self._ends
        response = Response(
            text,
            stop="done" if ended else "length",
            input_tokens=len(prompt),
            output_tokens=len(written),
            thinking=thinking,
        )
        if options.labels and ended and answer_at(text, options.answer_mark) is not None:
            raw = self.tokenizer.decode([*prompt, *written])
            before = raw[: answer_at(raw, options.answer_mark)].rstrip(" ")
            ((_, found),) = self.score([(before, [(label, f" {label}") for label in options.labels])])
            response = replace(response, probabilities=found.probabilities, mass=found.mass)
        return replace(response, constrained=bool(options.constraint and self._vocabulary))

    def reply(
        self,
        messages: Sequence[Message],
        seed: int | None = None,
        words: int = 0,
        stop: list[str] | None = None,
        options: CallOptions | None = None,
    ) -> Response:
        prompt = self._prompt(messages, options := options or CallOptions())
        room = min(self.max_tokens, self.context_length - len(prompt))
        if room < 1:
            return self._too_long(len(prompt) + 1)
        arguments: dict[str, Any] = {"do_sample": self.temperature > 0, "repetition_penalty": 1.0}
        if self.temperature > 0:  # the model's own distribution, whatever its generation config prefers
            arguments |= {"temperature": self.temperature, "top_k": 0, "top_p": 1.0}
        if stop:
            arguments |= {"stop_strings": stop, "tokenizer": self.tokenizer}
        if words:
            arguments["stopping_criteria"] = [partial(self._has_words, prompt, words)]
        arguments |= {"eos_token_id": self._ends or None, "logits_processor": [lambda _, scores: checked(scores)]}
        if masked := self._guide(options):
            arguments["logits_processor"].append(
                lambda so_far, scores: masked(so_far[0, len(prompt) :].tolist(), scores)
            )
        tokens = torch.tensor([prompt], device=self.device)
        with COMPUTING, torch.inference_mode(), torch.random.fork_rng(devices=[], enabled=seed is not None):
            if seed is not None:
                torch.manual_seed(seed)
            output = self.network.generate(
                tokens, attention_mask=torch.ones_like(tokens), max_new_tokens=room, **arguments
            )
        written = output[0, len(prompt) :].tolist()
        return self._response(prompt, written, options, bool(stop) and len(written) < room)

    def _has_words(self, prompt: Sequence[int], words: int, tokens: torch.Tensor, scores: Any) -> torch.Tensor:
        return torch.tensor([self._is_whole(prompt, words, tokens[0, len(prompt) :].tolist())], device=tokens.device)

    def _generate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        sent = [Message(_ROLES.get(m.type, getattr(m, "role", m.type)), m.text) for m in messages]
        response = self.reply(sent, kwargs.get("seed"), stop=stop)
        if response.stop == "too_long":
            raise InputError(response.note)
        read, written = response.input_tokens or 0, response.output_tokens or 0
        message = AIMessage(
            response.text or "",
            additional_kwargs={"reasoning_content": response.thinking} if response.thinking else {},
            response_metadata={"finish_reason": "length" if response.stop == "length" else "stop"},
            usage_metadata={"input_tokens": read, "output_tokens": written, "total_tokens": read + written},
        )
        return ChatResult(generations=[ChatGeneration(message=message)])


def _cause(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:300]


def _normalised(candidates: list[set[tuple[int, ...]]], logprobs: dict[tuple[int, ...], float], read: int) -> Response:
    """Add up each candidate's spellings. One that starts another ("1" and "10") doesn't get the other's share."""
    top = max(logprobs.values())
    if top == -math.inf:
        return Response(mass=0.0, input_tokens=read, output_tokens=0)
    own: dict[tuple[int, ...], float] = {}
    for tokens in sorted(logprobs, key=len, reverse=True):
        longer = sum(share for other, share in own.items() if other[: len(tokens)] == tokens)
        own[tokens] = max(math.exp(logprobs[tokens] - top) - longer, 0.0)
    weights = [sum(own[tokens] for tokens in sorted(spellings)) for spellings in candidates]
    total = sum(weights)
    probabilities = tuple(weight / total for weight in weights)
    return Response(probabilities=probabilities, mass=total * math.exp(top), input_tokens=read, output_tokens=0)
