"""One requirement, and what it must become to be installed beside today's TensorFlow."""

import posixpath
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from urllib.parse import unquote

from packaging.markers import Marker
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import Specifier, SpecifierSet
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

PYTHON, _TENSORFLOW = "3.11", "2.20"
_NUMPY_CAP = "<2.6"  # TensorFlow 2.22 fails to import with 2.6, but does not exclude it.
_TENSORFLOW_EXTRAS = ("and-cuda", "gcs-filesystem")

_RENAMED = dict.fromkeys(
    "tensorflow-gpu tensorflow-macos tensorflow-mkl tensorflow-eigen intel-tensorflow tf-nightly "
    "tf-nightly-gpu tensorflow-gpu-macosx".split(),
    "tensorflow",
) | {
    "grpc": "grpcio",
    "pil": "pillow",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "tb-nightly": "tensorboard",
    "tensorflow-tensorboard": "tensorboard",
}
# Parts of TensorFlow 1, and backports of what Python now has. Most break a newer environment.
_OBSOLETE = frozenset(
    "argparse backports-ssl-match-hostname backports-weakref dataclasses enum34 functools32 "
    "futures logging pathlib pkg-resources subprocess32 tensorflow-base tensorflow-estimator "
    "tensorflow-gpu-estimator tf-estimator-nightly typing uuid wsgiref".split()
)
# Nobody lists these but `pip freeze`.
_INTERNAL = frozenset(
    "absl-py astor astunparse flatbuffers gast google-pasta grpcio keras-applications "
    "keras-preprocessing libclang markdown ml-dtypes opt-einsum tensorboard-data-server "
    "tensorboard-plugin-wit tensorflow-estimator termcolor werkzeug wrapt bleach certifi chardet "
    "cycler html5lib idna ipython-genutils kiwisolver markupsafe ptyprocess pyparsing pyzmq "
    "traitlets".split()
)
_TIED = _INTERNAL | frozenset(
    # What TensorFlow, Keras and TensorBoard depend on, or must match.
    "h5py horovod jinja2 keras packaging pip protobuf pygments "
    "requests rich setuptools six tensorboard tensorboardx tensorflow-datasets tensorflow-hub "
    "tensorflow-io tensorflow-io-gcs-filesystem tensorflow-metadata tensorflow-model-optimization "
    "tensorflow-probability tensorflow-serving-api tensorflow-text tf-keras tf-slim tf2onnx "
    "typing-extensions urllib3 wheel googleapis-common-protos "
    # Compiled for one Python or one numpy.
    "aiohttp av bcolz bottleneck catboost cffi cryptography cvxopt cvxpy cython cytoolz dlib "
    "dm-tree editdistance faiss-cpu gensim gevent greenlet jax jaxlib lightgbm llvmlite "
    "lmdb lxml matplotlib mpi4py msgpack netcdf4 numba numexpr numpy onnx onnxruntime open3d "
    "opencv-contrib-python opencv-contrib-python-headless opencv-python opencv-python-headless "
    "pandas pillow psutil pyarrow pybullet pycocotools pygame pyqt5 python-levenshtein pywavelets "
    "pyyaml ray regex scikit-image scikit-learn scipy sentencepiece shapely simpleitk spacy "
    "gnureadline statsmodels tables tokenizers torch torchaudio torchvision tornado ujson xgboost "
    # Their old releases fail on a new Python or numpy, or hold back one of the above.
    "cloudpickle dill flask imageio imgaug ipykernel ipython joblib jupyter-client jupyter-core "
    "librosa networkx nibabel nltk notebook pytest python-dateutil resampy seaborn "
    "sympy".split()
)
_PINNED_ON_PURPOSE = ("gym",)  # Later releases install, but return other things.
# Libraries that need TensorFlow 1 or Keras 2, and their first release that does not.
_LEFT_BEHIND = dict.fromkeys(
    "baselines edward keras-contrib keras-rl magenta prettytensor stable-baselines tensor2tensor "
    "tensorflow-addons tensorflow-fold tensorflow-gan tensorforce tensorpack tflearn".split()
) | {"dm-sonnet": "2", "gpflow": "2", "tensorlayer": "2"}


@dataclass(frozen=True)
class Need:
    """A requirement. The Python that a project asks for is one, named "python"."""

    name: str
    versions: SpecifierSet = field(default_factory=SpecifierSet)
    extras: tuple[str, ...] = ()
    marker: str = ""
    url: str = ""
    is_valid: bool = True  # If not, only the name could be read.

    def __str__(self) -> str:
        extras = f"[{','.join(self.extras)}]" if self.extras else ""
        which = f" @ {self.url}{' ' * bool(self.marker)}" if self.url else self.versions_text
        return f"{self.name}{extras}{which}{'; ' * bool(self.marker)}{self.marker}"

    @property
    def versions_text(self) -> str:
        return ",".join(sorted(map(str, self.versions), key=lambda text: (text[0] != ">", text)))

    @property
    def key(self) -> str:
        return canonicalize_name(self.name)

    @property
    def is_tensorflow(self) -> bool:
        return _RENAMED.get(self.key, self.key) in ("tensorflow", "tensorflow-cpu")

    @property
    def is_tied(self) -> bool:
        return self.is_tensorflow or self.key in _TIED or self.key in ("python", *_RENAMED)

    @property
    def applies(self) -> bool:
        """Whether its marker holds anywhere that the new TensorFlow runs."""
        if not re.search(r"python_(full_)?version", self.marker):
            return True
        systems = [("linux", "Linux", "posix"), ("darwin", "Darwin", "posix")]
        return any(
            Marker(self.marker).evaluate(
                {"python_version": python, "python_full_version": f"{python}.0"}
                | dict(zip(("sys_platform", "platform_system", "os_name"), system, strict=True))
            )
            for python in (PYTHON, "3.12", "3.13", "3.14")
            for system in (*systems, ("win32", "Windows", "nt"))
        )


def parse_need(text: str) -> Need | None:
    """A requirement as pip takes it. None for a path or an address that names no package."""
    text = text.strip()
    if not text.endswith(".whl") or " @" in text:
        with suppress(InvalidRequirement):
            found = Requirement(text)
            marker = text.rpartition(";")[2].strip() if found.marker else ""
            extras = tuple(sorted(found.extras))
            return Need(found.name, found.specifier, extras, marker, found.url or "")
    url, _, marker = text.partition("; ")
    if named := re.search(r"#egg=([\w.-]+)|(?:^|[/\\])(\w[\w.]*)-\d[^/]*\.whl\b", url):
        return parse_need(f"{named[1] or named[2]} @ {url.strip()}{' ; ' * bool(marker)}{marker}")
    name = re.match(r"[A-Za-z][\w.-]*(?=[ \t=<>~!(\[])", text)
    return Need(name[0], is_valid=False) if name and "/" not in text else None


TENSORFLOW = Need("tensorflow", SpecifierSet(f">={_TENSORFLOW}"))
NUMPY = Need("numpy", SpecifierSet(_NUMPY_CAP))
FOR_THE_BRIDGE = (Need("tf-keras", TENSORFLOW.versions), Need("tf-slim", SpecifierSet(">=1.1")))


def is_freeze(needs: Iterable[Need]) -> bool:
    """Whether these record an old environment, rather than what someone chose."""
    return sum(need.key in _INTERNAL and "==" in need.versions_text for need in needs) >= 3


def mended(need: Need, *, every_cap: bool = False) -> Need | None:
    """What takes its place, if anything. Lower bounds stay, and an exact version becomes one."""
    if need.is_tensorflow:
        return _mended_tensorflow(need)
    if not need.applies:
        return need
    if need.key == "python":
        return Need(need.name, _from(PYTHON, need.versions))
    if need.key in _RENAMED:
        return Need(_RENAMED[need.key], marker=need.marker)
    if need.key in _OBSOLETE:
        return None
    if need.url:
        # `pip freeze` under conda gives the folder in which a package was built.
        was_built_there = need.url.startswith("file:") and need.url.endswith("/work")
        if not (was_built_there or (need.is_tied and _wheel(need) and not _runs(need))):
            return need
    elif not need.is_tied:
        is_kept = need.key in _PINNED_ON_PURPOSE or need.key in _LEFT_BEHIND
        if is_kept or not (every_cap and need.is_valid):
            return need
    versions = [bound for clause in need.versions if (bound := _lower_bound(clause))]
    versions += [_NUMPY_CAP] if need.key == "numpy" else []
    return replace(need, versions=SpecifierSet(",".join(versions)), url="", is_valid=True)


def _mended_tensorflow(need: Need) -> Need:
    wheel = _wheel(need)
    if need.url and (not wheel or wheel[0] >= Version(_TENSORFLOW)):
        return need
    return Need(
        need.name if need.key in ("tensorflow", "tensorflow-cpu") else "tensorflow",
        _from(_TENSORFLOW, need.versions),
        tuple(extra for extra in need.extras if extra in _TENSORFLOW_EXTRAS),
        need.marker if need.applies else "",
    )


def why_unmendable(need: Need) -> str | None:
    """What a person must do about a requirement that has been mended as far as it can be."""
    if not need.applies:
        return None
    if not need.is_valid:
        return "This is not a requirement that pip can read. Correct it."
    if need.key in _LEFT_BEHIND:
        ported = _LEFT_BEHIND[need.key]
        if ported is None or not need.versions.contains(f"{ported}.99"):
            advice = f"Move to its version {ported} or later." if ported else "Replace it."
            return f"{need.name} does not work with TensorFlow {_TENSORFLOW} and Keras 3. {advice}"
    if _wheel(need) and not _runs(need):
        return f"This wheel of {need.name} is for a Python before {PYTHON}. Name a newer one."
    if need.url and need.is_tied and not _wheel(need):
        return (
            f"This build of {need.name} comes from an address, so its version is unknown. Make "
            f"sure that it suits TensorFlow {_TENSORFLOW} or later, or name a release."
        )
    return None


def _lower_bound(clause: Specifier) -> str | None:
    if clause.operator in (">", ">=", "!="):
        return str(clause)
    if clause.operator in ("==", "~="):
        return f">={Version(clause.version.removesuffix('.*')).public}"
    return None


def _from(lowest: str, versions: SpecifierSet) -> SpecifierSet:
    """The versions, if all are `lowest` or later; else from there, with the caps that allow it."""
    bounds = [b for c in versions if c.operator != "!=" and (b := _lower_bound(c))]
    if any(Version(bound.lstrip(">=")) >= Version(lowest) for bound in bounds):
        return versions
    caps = [str(c) for c in versions if c.operator == "<" and c.contains(lowest)]
    return SpecifierSet(",".join([f">={lowest}", *caps]))


def _wheel(need: Need) -> tuple[Version, set[str]] | None:
    """The version of a wheel that is named by its address, and the ABIs that it is built for."""
    with suppress(ValueError):
        name = posixpath.basename(unquote(re.split("[#?]", need.url)[0]).replace("\\", "/"))
        _, version, _, tags = parse_wheel_filename(name)
        return version, {tag.interpreter if tag.abi == "none" else tag.abi for tag in tags}
    return None


def _runs(need: Need) -> bool:
    wheel = _wheel(need)
    return not wheel or any(re.fullmatch(r"py3|abi3|cp3(1[1-9]|[2-9]\d)t?", a) for a in wheel[1])
