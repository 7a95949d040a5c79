"""Secret-looking arguments reach the program, and nothing that is shown or stored."""

import json
import shlex

import pytest

from tf2migrate.verification import VerificationError
from tf2migrate.verification.redaction import Secrets, reveal


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("--password hunter2 --lr 1", "--password <PASSWORD> --lr 1"),
        ("--api-key=a,b=c", "--api-key=<API_KEY>"),
        ("-dbPass -x1y --authToken abc", "-dbPass <DB_PASS> --authToken <AUTH_TOKEN>"),
        ("--aws_secret_access_key a/b+c", "--aws_secret_access_key <AWS_SECRET_ACCESS_KEY>"),
        ("--wandb_key 0123456789abcdef0123", "--wandb_key <WANDB_KEY>"),
        ("--token one --token two", "--token <TOKEN> --token <TOKEN_2>"),
        ("db.password=p4ss lr=1", "db.password=<DB_PASSWORD> lr=1"),
        ("--hparams=lr=1,token=abc,n=2", "--hparams=lr=1,token=<TOKEN>,n=2"),
        ("""'{"password": "a b", "n": 1}'""", '{"password": "<PASSWORD>", "n": 1}'),
        ("--db postgres://me:p@ss@db.test/x", "--db postgres://me:<PASSWORD>@db.test/x"),
        ("https://abc123@git.test/r", "https://<TOKEN>@git.test/r"),
        ("'https://a.test/?n=1&sig=Zx%2F9'", "https://a.test/?n=1&sig=<SIG>"),
        ("-H 'Authorization: Bearer abc.def'", "-H Authorization: Bearer <AUTHORIZATION>"),
        ("--hub ghp_" + "aB3" * 12, "--hub <TOKEN>"),
    ],
)
def test_a_secret_is_hidden_and_comes_back_from_the_environment(line, shown, monkeypatch):
    args = tuple(shlex.split(line))
    secrets = Secrets(args)
    hidden = secrets.hide_in(args)
    assert " ".join(hidden) == shown.replace("<", "${TF2MIGRATE_SECRET_").replace(">", "}")
    with pytest.raises(VerificationError, match="environment: TF2MIGRATE_SECRET_"):
        reveal(hidden)
    for value, reference in secrets._references.items():
        monkeypatch.setenv(reference[2:-1], value)
    assert reveal(hidden) == args


@pytest.mark.parametrize(
    "line",
    [
        "--pad_token '<pad>' --max_token 512 --tokens 3 --tokenizer bpe --sort_key loss",
        "--password_file a.txt --num_pass 2 --passes 3 --use_auth true --author me",
        "--ask-password --epochs 3 --url https://a.test:8080/x?n=1 --device /gpu:0 '${HOME}'",
    ],
)
def test_ordinary_arguments_stay(line):
    args = shlex.split(line)
    assert Secrets(args).hide_in(args) == args


def test_a_secret_is_hidden_however_a_program_spells_it():
    secret = "qzé\\w'\"/ vk9"
    secrets = Secrets(["--password", secret])
    for text in (repr([secret]), json.dumps(secret), str(secret.encode()), "x" * 200 + secret[:6]):
        assert "qz" not in secrets.hide(text)


def test_a_short_secret_leaves_longer_words_and_file_names_alone():
    found = {"message": "training as train", "site": ["train.py", 3]}
    assert Secrets(["--password", "train"]).hide_in(found) == {
        "message": "training as ${TF2MIGRATE_SECRET_PASSWORD}",
        "site": ["train.py", 3],
    }
