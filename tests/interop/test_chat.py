"""Conversations go through a model's template as in transformers, and only answers are learnt."""

import json

import numpy as np
import pytest
from exports import write_model
from lab import Lab, complaint, report, run_tidemark
from tiny_tokenizers import WRITER, llama_3, save, write_rows
from transformers import PreTrainedTokenizerFast

SPECIAL = ["<|im_start|>", "<|im_end|>", "<|head|>", "<|body|>", "<|eot|>"]

# Each is in the manner of a family. `generation` tells transformers which tokens to learn.
TEMPLATES = {
    "chatml": (
        "{% for message in messages %}{% if loop.first and messages[0]['role'] != 'system' %}"
        "{{ '<|im_start|>system\nBe brief.<|im_end|>\n' }}{% endif %}"
        "{{'<|im_start|>' + message['role'] + '\n'}}{% if message.role == 'assistant' %}"
        "{% generation %}{{ message['content'] + '<|im_end|>' }}{% endgeneration %}"
        "{% else %}{{ message['content'] ~ '<|im_end|>' }}{% endif %}{{ '\\n' }}{% endfor %}"
        "{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}"
    ),
    "llama_3": """{{- bos_token }}
{%- if not tools is defined %}
    {%- set tools = none %}
{%- endif %}
{#- The system's message goes first. #}
{%- if messages[0]['role'] == 'system' %}
    {%- set system = messages[0]['content']|trim %}
    {%- set messages = messages[1:] %}
{%- else %}
    {%- set system = "" %}
{%- endif %}
{{- "<|head|>system<|body|>\\n\\n" + system }}
{%- if tools is not none %}
    {%- for tool in tools | reject('equalto', 'x') %}{{ tool | tojson(indent=4) }}{% endfor %}
{%- endif %}
{{- "<|eot|>" }}
{%- for message in messages if not (message.role == 'tool' or 'tool_calls' in message) %}
    {{- '<|head|>' + message.role + '<|body|>\\n\\n' }}
    {%- if message.role == 'assistant' %}
        {%- generation %}{{ message['content'] | trim + '<|eot|>' }}{% endgeneration %}
    {%- else %}
        {{- message['content'] | trim + '<|eot|>' }}
    {%- endif %}
{%- endfor %}
{%- if add_generation_prompt %}
    {{- '<|head|>assistant<|body|>\\n\\n' }}
{%- endif %}
""",
    "zephyr": """{% for message in messages %}
  {% if message['role'] != 'assistant' %}
{{ '<|' + message['role'] + '|>\n' + message['content'] + eos_token }}
  {% else %}
<|assistant|>
{% generation %}{{ message['content'] + eos_token }}{% endgeneration %}

  {% endif %}
  {% if loop.last and add_generation_prompt %}
{{ '<|assistant|>' }}
  {% endif %}
{% endfor %}""",
    "last_answer_apart": (
        "{% set ns = namespace(last=-1) %}{% for message in messages[::-1] %}"
        "{% if ns.last < 0 and message.role == 'assistant' %}"
        "{% set ns.last = messages|length - 1 - loop.index0 %}{% endif %}{% endfor %}"
        "{% for message in messages %}{{ message.role.title() }}:"
        "{{ ' (final)' if loop.index0 == ns.last }}{% if message.role == 'assistant' %}"
        " {% generation %}{{ message.content.strip() }} </s>{% endgeneration %}"
        "{% else %} {{ message.content }}{{ '\n' }}{% endif %}{% endfor %}"
        "{{ 'Assistant:' if add_generation_prompt else '' }}"
    ),
}


def talk(*contents, system=None):
    messages = [{"role": "system", "content": system}] if system else []
    roles = ["user", "assistant"]
    return messages + [{"role": roles[n % 2], "content": c} for n, c in enumerate(contents)]


TALKS = [
    talk("Is the tide in?", "Yes, it is 🦑."),
    talk("Say yes", "yes", "yes", "Größe\n\nzählt ", system=" Answer in kind.\n"),
    talk("Nothing?", "", "And now?", "The same.", "Unanswered"),
]


@pytest.fixture(scope="module")
def tokenizer():
    return llama_3(*SPECIAL)


def chat_model(folder, tokenizer, template, talks=TALKS, length=128, **config):
    config = {"bos_token": "<s>", "eos_token": {"content": "</s>"}, **config}
    save(tokenizer, folder / "t", chat_template=template, **config)
    write_rows(folder / "d.jsonl", [{"messages": messages} for messages in talks])
    data = {"path": "d.jsonl", "tokenizer": "t", "validation": 0}
    training = {"batch": 4, "lr": 0.03, "epochs": 2}
    return write_model(
        folder / "m.json", [length], WRITER, "cross_entropy", data=data, training=training
    )


def peer(tokenizer, template):
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, chat_template=template, bos_token="<s>", eos_token="</s>"
    )


def prompt_ids(model, text):
    flags = ["--chat", "--prompt", text, "--tokens", 1, "--allow-untrained"]
    return report("generate", model, *flags)["prompt_ids"]


@pytest.mark.parametrize("length", [128, 56])
@pytest.mark.parametrize("family", TEMPLATES)
def test_the_loss_is_on_the_answers_and_their_end_tokens(family, length, tokenizer, tmp_path):
    x, y = np.full((2, len(TALKS), length), -1)
    for row, messages in enumerate(TALKS):
        found = peer(tokenizer, TEMPLATES[family]).apply_chat_template(
            messages, return_dict=True, return_assistant_tokens_mask=True
        )
        ids, learnt = found["input_ids"][:length], found["assistant_masks"][:length]
        x[row, : len(ids)] = ids
        y[row, : len(ids) - 1] = np.where(learnt, ids, -1)[1:]

    # Published templates do not mark their answers.
    unmarked = TEMPLATES[family].replace(" generation ", " if true ")
    model = chat_model(
        tmp_path, tokenizer, unmarked.replace("endgeneration", "endif"), length=length
    )
    lab = Lab(tmp_path)
    run, _ = lab.train(model, tmp_path / "d.jsonl")
    np.save(tmp_path / "x.npy", x)
    logits = lab.outputs(run, tmp_path / "x.npy").transpose(0, 2, 1)[y >= 0].astype(np.float64)
    losses = np.log(np.exp(logits).sum(1)) - logits[np.arange(len(logits)), y[y >= 0]]
    assert report("eval", run)["loss"] == pytest.approx(losses.mean(), rel=1e-5)


@pytest.mark.parametrize("family", TEMPLATES)
def test_a_prompt_is_wrapped_as_transformers_wraps_it(family, tokenizer, tmp_path):
    ids = prompt_ids(chat_model(tmp_path, tokenizer, TEMPLATES[family]), " Größe? ")
    expected = peer(tokenizer, TEMPLATES[family]).apply_chat_template(
        talk(" Größe? "), add_generation_prompt=True, return_dict=True
    )
    assert ids == expected["input_ids"]
    assert ids.count(0) == (family == "llama_3")


EXPRESSIONS = [
    "1 + 2 * 3 - -4, -7 // 2, -7 % 3, 7 % -3, 1 ~ 2, 3 <= 3, 'a' > 'b', 2 not in [1, 3]",
    "text[1], text[-1], text[1:-1], text[::-2], text[9:], text|length, text[5] is undefined",
    "text|trim, text.lstrip(), text.rstrip(' é'), text.split('b')|join('+'), 'é' in text",
    "text.replace('b', ''), text.startswith(' '), text.endswith('x'), 'aB cD'|capitalize",
    "nothing ~ 1, nothing|default('d'), ''|default('e', true), none, true and 'x', '' or 0",
    "messages|tojson, messages.0.get('name', 5), (messages|last).role|upper, {'a': 1}.a",
    "messages|selectattr('role', 'equalto', 'user')|list|length, range(5, 0, -2)|join",
    "text is string, text is mapping, 1 is number, none is none, 0 is false, 3 is odd",
    "'\\x41\\u00e9\\t' \"'\", '}}', strftime_now('%Y') > '2023', [] is iterable",
]
STATEMENTS = [
    "{% for k, v in {'a': {'b': 1}}.items() %}{{ k }}{{ v.b }}{% else %}no{% endfor %}",
    "{% for x in [] %}{% else %}none{% endfor %}",
    "{% set a = 1 %}{% for x in 'xyz' %}{{ a }}{% set a = 2 %}{{ loop.revindex }}"
    "{{ loop.previtem }}{% endfor %}{{ a }}",
    "a\r\n  {# note #}\n  {%+ if true +%}\n b {% endif -%}  \n c {{- ' d ' -}} e\n\t{{ 1 }}\n",
]


def test_jinja_means_what_it_means_to_transformers(tokenizer, tmp_path):
    lists = (f"{{% for v in [{line}] %}}{{{{ v }}}}|{{% endfor %}}" for line in EXPRESSIONS)
    template = "{% set text = messages[0].content %}" + "\n".join([*lists, *STATEMENTS])
    model = chat_model(tmp_path, tokenizer, "overridden by the file")
    write_rows(tmp_path / "d.jsonl", [{"text": "The template writes no answer to learn."}])
    (tmp_path / "t/chat_template.jinja").write_text(template)
    expected = peer(tokenizer, template).apply_chat_template(talk(" abé "), tokenize=False)
    assert tokenizer.decode(prompt_ids(model, " abé ")) == expected


def test_a_model_learns_to_answer_and_to_stop(tokenizer, tmp_path):
    templates = [{"name": "default", "template": TEMPLATES["chatml"]}]
    model = chat_model(tmp_path, tokenizer, templates, TALKS[:1], eos_token="<|im_end|>")
    run, _ = Lab(tmp_path).train(model, tmp_path / "d.jsonl", "--epochs", 60)
    call = ["generate", run, "--chat", "--prompt", "Is the tide in?", "--temperature", 0]
    assert run_tidemark(*call).stdout == "Yes, it is 🦑.\n"
    assert report(*call)["ids"][-1] == tokenizer.token_to_id("<|im_end|>")


def test_what_is_cut_off_or_unanswered_is_counted(tokenizer, tmp_path):
    talks = [talk("a", "b"), talk("a"), talk("a " * 99, "b"), talk("a", "b " * 99)]
    model = chat_model(tmp_path, tokenizer, TEMPLATES["chatml"], talks, 64)
    notes = run_tidemark("plan", model).stderr
    assert ": 2 samples." in notes
    assert "Cut off at that length: 2 conversations." in notes
    assert "Left out, with no answer within that length: 2 conversations." in notes

    model = chat_model(tmp_path, tokenizer, "{% for m in messages %}{{ m.content }}.{% endfor %}")
    assert "ends with no special token: 3 conversations." in run_tidemark("plan", model).stderr


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"messages": [{"from": "human", "value": "Hi"}]}, "line 4: message 1 has no 'role'"),
        ({"messages": talk("Hi", None)}, "line 4: message 2 has no 'content'"),
        ({"messages": "Hi"}, "line 4: has no list of messages"),
    ],
)
def test_a_bad_conversation_is_named_and_can_be_skipped(row, message, tokenizer, tmp_path):
    model = chat_model(tmp_path, tokenizer, TEMPLATES["chatml"])
    with (tmp_path / "d.jsonl").open("a") as file:
        file.write(json.dumps(row))
    assert message in complaint("plan", model)
    assert ": 3 samples." in run_tidemark("plan", model, "--skip-unreadable").stderr


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (None, "chat needs a template"),
        ("{% macro m() %}{% endmacro %}", "the statement 'macro' is not supported"),
        ("{{ messages | batch(2) }}", "the filter 'batch' is not supported"),
        ("{{ raise_exception('No system role') }}", "refuses these messages: No system role"),
        ("{% if true %}", "ends within a block"),
        ("{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}", "long"),
        ("{{ " + "(" * 100 + "1" + ")" * 100 + " }}", "nests too deep"),
        ("no answers here", "has no conversation with an answer"),
    ],
)
def test_a_template_that_cannot_be_used_is_refused(template, message, tokenizer, tmp_path):
    assert message in complaint("plan", chat_model(tmp_path, tokenizer, template))
