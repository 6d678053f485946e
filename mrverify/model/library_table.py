"""The one table of facts about libraries. A name that it lacks may do anything.

A row gives some facts and the names that have them. `a.*` covers all below `a` that no closer row names. `*.m` is a
method of an object whose class is not the repository's, and `@m` is such a method used as a decorator.
`a.B.__call__` is a call of what `a.B()` returns.
"""

from __future__ import annotations

from typing import Literal

Fact = Literal[
    "inert",  # A call changes nothing, and returns a new object.
    "shares",  # What it returns may be, or may lie inside, one of its arguments.
    "global",  # What it returns belongs to the whole process.
    "observes",  # It reads the process, the clock or the files.
    "calls",  # It may call the functions that it is given.
    "lazy",  # It returns something that changes by being read.
    "logs",  # It writes a diagnostic, and changes nothing else.
    "mutates",  # It changes its first argument, or as a method its receiver, and nothing else.
    "decorates",  # As a decorator or a metaclass it only wraps or marks, and reads only what the facts below say.
    "name",  # It reads the name of the definition that it is handed.
    "module",  # It reads the definition's module.
    "doc",  # It reads the docstring.
    "signature",  # It reads the parameters or the annotations.
    "registers",  # It keeps the definition somewhere. A base class is taken to do so only if it has this fact.
    "configures",  # A call changes what libraries read as they load, even where its result is kept.
    "silences",  # A call disables the loggers that exist by then, unless it is told to keep them.
    "loaded",  # Importing the package above this module loads it.
    "acts",  # Importing this module changes something outside it.
]

ROWS: tuple[tuple[tuple[Fact, ...], str], ...] = (
    (
        ("inert",),
        """
        builtins.* collections.* dataclasses.* typing.* enum.* abc.* types.* re.* math.* cmath.* string.* textwrap.*
        operator.* fractions.* struct.* json.dumps json.loads json.JSONEncoder json.JSONDecoder base64.*
        binascii.* hashlib.* html.* ipaddress.* keyword.* numbers.* shlex.* stat.* statistics.* unicodedata.* zlib.*
        fnmatch.* urllib.parse.* uuid.UUID datetime.* pathlib.* os.path.* os.fspath os.fsencode os.fsdecode
        copy.deepcopy threading.Lock threading.RLock threading.Event threading.Condition threading.Semaphore
        threading.local asyncio.Lock asyncio.Event asyncio.Semaphore asyncio.iscoroutinefunction
        contextvars.ContextVar weakref.* inspect.* functools.partial functools.partialmethod functools.cmp_to_key
        contextlib.suppress contextlib.nullcontext contextlib.ExitStack argparse.ArgumentParser argparse.Namespace
        optparse.Option logging.Formatter logging.NullHandler logging.StreamHandler logging.Filter
        logging.LoggerAdapter logging.getLevelName ctypes.POINTER ctypes.CFUNCTYPE ctypes.sizeof sys.intern
        sys.getfilesystemencoding sys.getdefaultencoding codecs.lookup codecs.encode codecs.decode random.Random
        unittest.mock.Mock unittest.mock.MagicMock unittest.mock.AsyncMock unittest.mock.call
        concurrent.futures.ThreadPoolExecutor
        """,
    ),
    (
        ("inert",),
        """
        attr.* pytest.param pytest.approx pytest.raises pytest.StashKey packaging.* pydantic.* pydantic_core.*
        annotated_types.* hypothesis.strategies.* numpy.array numpy.asarray numpy.zeros numpy.ones numpy.empty
        numpy.full numpy.eye numpy.arange numpy.linspace numpy.dtype numpy.finfo numpy.iinfo numpy.float32
        numpy.float64 numpy.int32 numpy.int64 numpy.log numpy.log2 numpy.exp numpy.sqrt torch.tensor torch.zeros
        torch.ones torch.empty torch.arange torch.finfo torch.iinfo torch.device torch.Size triton.Config
        pandas.DataFrame pandas.Series pandas.Timestamp pandas.Timedelta flask.Flask flask.Blueprint fastapi.FastAPI
        fastapi.APIRouter fastapi.Depends fastapi.Query fastapi.Path fastapi.Body fastapi.Header typer.Typer
        typer.Option typer.Argument click.Choice click.Path click.File click.IntRange click.Tuple click.style
        rich.console.Console rich.style.Style rich.theme.Theme httpx.URL httpx.Timeout httpx.Limits yarl.URL
        multidict.* aiohttp.ClientTimeout werkzeug.local.LocalProxy blinker.Namespace markupsafe.Markup
        blinker.Signal click.Option click.Argument
        pluggy.HookspecMarker pluggy.HookimplMarker tenacity.* sqlalchemy.Column sqlalchemy.text
        sqlalchemy.orm.mapped_column sqlalchemy.orm.relationship django.utils.translation.gettext_lazy
        django.urls.path django.urls.re_path django.urls.reverse_lazy django.dispatch.Signal mypy_extensions.Arg
        *.strip *.lstrip *.rstrip *.lower *.upper *.title *.casefold *.capitalize *.replace *.encode *.decode
        *.format *.join *.split *.rsplit *.splitlines *.partition *.rpartition *.startswith *.endswith *.zfill
        *.removeprefix *.removesuffix *.isdigit *.isalpha *.isupper *.islower *.isidentifier *.ljust *.rjust *.find
        *.index *.count *.union *.difference *.intersection *.symmetric_difference *.issubset *.issuperset
        *.isdisjoint *.fromkeys *.maketrans *.translate *.match *.fullmatch *.search *.findall *.group *.groups
        *.joinpath *.with_name *.with_suffix *.as_posix *.relative_to *.total_seconds *.hexdigest *.bit_length
        *.finditer *.span *.groupdict *.rfind *.center *.expandtabs *.isspace *.isalnum *.swapcase *.format_map *.hex
        copy.copy *.copy
        *.with_stem *.is_absolute *.timestamp *.digest *.most_common *.astype *.reshape *.tolist
        *.to_bytes *._replace *._asdict *.isoformat *.strftime *.getChild
        """,
    ),
    (
        ("inert", "shares"),
        """
        builtins.getattr builtins.vars builtins.super builtins.type typing.cast dataclasses.replace
        types.MappingProxyType collections.ChainMap operator.getitem inspect.unwrap
        *.get *.keys *.values *.items
        """,
    ),
    (("inert", "shares", "calls"), "builtins.sorted builtins.min builtins.max functools.reduce re.sub re.subn *.sub"),
    (
        ("inert", "shares", "calls", "lazy"),
        """
        builtins.iter builtins.map builtins.filter builtins.zip builtins.enumerate builtins.reversed itertools.*
        collections.defaultdict io.StringIO io.BytesIO queue.Queue queue.SimpleQueue
        """,
    ),
    (
        ("inert", "observes"),
        """
        os.getenv os.environ.get os.environ.copy os.environ.items os.getcwd os.getpid os.getuid os.geteuid os.cpu_count
        os.listdir os.stat os.access os.sysconf os.uname os.path.abspath os.path.realpath os.path.exists os.path.isdir
        os.path.isfile os.path.expanduser os.path.expandvars os.path.relpath pathlib.Path.cwd pathlib.Path.home
        platform.* sysconfig.* shutil.which shutil.get_terminal_size glob.glob tempfile.gettempdir getpass.getuser
        socket.gethostname locale.getpreferredencoding multiprocessing.cpu_count time.time time.monotonic
        time.perf_counter datetime.datetime.now datetime.datetime.utcnow datetime.date.today sys.getwindowsversion
        sys.getrecursionlimit sys.stdout.isatty sys.stderr.isatty importlib.util.find_spec importlib.metadata.version
        importlib.resources.files pkgutil.get_data torch.cuda.is_available torch.cuda.device_count
        site.getusersitepackages site.getsitepackages site.getuserbase os.getlogin os.getgid os.getppid
        os.get_terminal_size os.path.getsize os.path.getmtime os.path.islink os.scandir os.walk locale.getlocale
        time.time_ns time.strftime time.localtime time.gmtime importlib.metadata.metadata ssl.create_default_context
        decimal.* distutils.sysconfig.* platformdirs.* appdirs.* certifi.where py.path.local *.dirpath
        *.resolve *.absolute *.exists *.is_dir *.is_file *.expanduser *.read_text *.read_bytes *.glob *.rglob *.iterdir
        """,
    ),
    (("logs",), "warnings.warn *.debug *.info *.warning *.error *.exception *.warning_once"),
    (
        ("inert", "global"),
        """
        logging.getLogger structlog.get_logger transformers.utils.logging.get_logger transformers.logging.get_logger
        accelerate.logging.get_logger celery.utils.log.get_task_logger opentelemetry.trace.get_tracer
        """,
    ),
    (
        ("mutates", "shares"),
        """
        builtins.setattr builtins.delattr builtins.next builtins.object.__setattr__ functools.update_wrapper
        operator.setitem operator.delitem heapq.* bisect.insort abc.update_abstractmethods
        *.append *.extend *.insert *.add *.update *.setdefault *.pop *.popitem *.remove *.discard *.clear *.reverse
        *.appendleft *.__setattr__ *.setLevel *.addHandler *.addFilter *.setFormatter *.add_argument
        *.add_argument_group *.add_mutually_exclusive_group *.add_subparsers *.add_parser *.set_defaults
        """,
    ),
    (
        (),  # These lie below an inert row, and are not inert.
        """
        builtins.print builtins.input builtins.open builtins.exec builtins.eval builtins.exit builtins.quit
        builtins.__import__ builtins.breakpoint builtins.help builtins.globals builtins.locals operator.call
        operator.iadd operator.ior weakref.finalize inspect.currentframe inspect.stack enum.global_enum
        decimal.setcontext decimal.getcontext types.new_class pathlib.Path.mkdir pathlib.Path.touch
        """,
    ),
    (
        ("inert", "decorates"),
        """
        builtins.property builtins.staticmethod builtins.classmethod abc.ABCMeta abc.abstractmethod
        abc.abstractproperty abc.abstractclassmethod abc.abstractstaticmethod functools.wraps functools.cache
        functools.lru_cache functools.cached_property functools.total_ordering contextlib.contextmanager
        contextlib.asynccontextmanager dataclasses.dataclass enum.unique enum.EnumMeta types.coroutine typing.overload
        typing.final typing.override typing.runtime_checkable typing.no_type_check typing.dataclass_transform
        typing.deprecated warnings.deprecated reprlib.recursive_repr unittest.skip unittest.skipIf unittest.skipUnless
        unittest.expectedFailure unittest.mock.patch unittest.mock.patch.* asyncio.coroutine
        """,
    ),
    (
        ("inert", "decorates"),
        """
        attr.s attr.attrs attr.define attr.frozen attr.mutable attr.dataclass pytest.mark.* pytest.fixture
        pytest.hookimpl pytest_asyncio.fixture hypothesis.settings hypothesis.example parameterized.* freezegun.*
        responses.activate flaky.flaky ray.remote ray.method triton.jit triton.autotune triton.heuristics numba.jit
        numba.njit jax.jit tilelang.jit
        torch.no_grad torch.inference_mode torch.enable_grad torch.compile torch.jit.script
        torch.autocast torch.amp.* torch.cuda.amp.* tenacity.retry backoff.* retrying.retry cachetools.*
        async_lru.alru_cache propcache.* wrapt.decorator decorator.decorator deprecated.deprecated six.add_metaclass
        six.python_2_unicode_compatible mypy_extensions.trait mypy_extensions.mypyc_attr zope.interface.implementer
        twisted.internet.defer.inlineCallbacks tornado.gen.coroutine asgiref.sync.* werkzeug.utils.cached_property
        kombu.utils.objects.cached_property django.utils.functional.* django.utils.decorators.*
        django.views.decorators.* django.contrib.auth.decorators.* django.db.transaction.atomic
        django.test.override_settings django.test.utils.override_settings flask.stream_with_context
        flask_login.login_required click.pass_context click.pass_obj transformers.testing_utils.*
        pydantic.validator pydantic.root_validator pydantic.field_validator pydantic.model_validator
        pydantic.field_serializer pydantic.model_serializer @setter @getter @deleter
        """,
    ),
    (
        ("inert", "decorates"),
        """
        enum.verify enum.member enum.nonmember enum.property types.DynamicClassAttribute typing.type_check_only
        unittest.case.skip unittest.case.skipIf unittest.case.skipUnless six.wraps cached_property.* funcy.memoize
        toolz.curry toolz.memoize boltons.cacheutils.* methodtools.lru_cache ratelimit.*
        stamina.retry timeout_decorator.timeout func_timeout.func_set_timeout time_machine.travel
        requests_mock.Mocker respx.mock httpretty.activate moto.* aioresponses.aioresponses testfixtures.log_capture
        pytest.yield_fixture pytest_twisted.inlineCallbacks pytest_twisted.ensureDeferred pytest_trio.trio_fixture
        hypothesis.seed hypothesis.reproduce_failure hypothesis.stateful.* ddt.data ddt.unpack ddt.ddt nose.tools.*
        absl.testing.parameterized.* absl.testing.flagsaver.* tornado.testing.gen_test tornado.web.authenticated
        tornado.web.stream_request_body tornado.concurrent.run_on_executor aiohttp.web.middleware
        async_generator.* twisted.python.deprecate.deprecatedProperty zope.interface.provider
        sqlalchemy.ext.hybrid.* sqlalchemy.orm.validates sqlalchemy.orm.reconstructor sqlalchemy.orm.declared_attr
        sqlalchemy.ext.declarative.declared_attr django.contrib.admin.display django.contrib.admin.action
        django.contrib.admin.views.decorators.* django.template.defaultfilters.stringfilter django.test.tag
        django.test.modify_settings django.test.skipUnlessDBFeature django.test.skipIfDBFeature
        django.utils.html.html_safe drf_spectacular.utils.extend_schema drf_yasg.utils.swagger_auto_schema
        flask_cors.cross_origin flask_jwt_extended.jwt_required flask_login.fresh_login_required
        starlette.authentication.requires marshmallow.pre_load marshmallow.post_load marshmallow.pre_dump
        marshmallow.post_dump marshmallow.validates marshmallow.validates_schema traitlets.default traitlets.observe
        traitlets.validate dataclasses_json.dataclass_json textual.on textual.work rich.repr.auto
        rich.repr.rich_repr rich.console.group numba.vectorize numba.guvectorize numpy.vectorize numpy.errstate
        jax.vmap jax.custom_vjp jax.custom_jvp jax.checkpoint flax.linen.compact tensorflow.function
        torch.set_grad_enabled torch.compiler.disable torch._dynamo.disable torch.jit.ignore torch.jit.unused
        torch.jit.export torch.autograd.function.once_differentiable torch.profiler.record_function
        torch.cuda.nvtx.range torch.distributed.elastic.multiprocessing.errors.record
        pytorch_lightning.utilities.rank_zero_only lightning.pytorch.utilities.rank_zero_only
        accelerate.test_utils.testing.* transformers.utils.can_return_tuple PyQt5.QtCore.pyqtProperty
        """,
    ),
    (
        ("inert", "decorates", "name", "doc", "signature"),
        """
        invoke.task fabric.task rest_framework.decorators.* hypothesis.strategies.composite langchain_core.tools.tool
        transformers.utils.add_start_docstrings transformers.utils.add_end_docstrings PyQt5.QtCore.pyqtSlot
        transformers.utils.deprecation.deprecate_kwarg huggingface_hub.utils.validate_hf_hub_args PyQt6.QtCore.pyqtSlot
        PySide6.QtCore.Slot strawberry.type strawberry.field strawberry.mutation
        """,
    ),
    (
        ("decorates", "name", "doc", "signature", "registers"),
        """
        atexit.register nox.session nox.parametrize django.dispatch.receiver django.contrib.admin.register
        django.core.checks.register sqlalchemy.event.listens_for sqlalchemy.ext.compiler.compiles
        torch.library.custom_op torch.library.impl torch.library.register_fake jax.tree_util.register_pytree_node_class
        behave.given behave.when behave.then behave.step
        """,
    ),
    (
        ("inert", "decorates", "signature"),
        """
        functools.singledispatch functools.singledispatchmethod hypothesis.given pydantic.validate_call
        pydantic.validate_arguments pydantic.computed_field pydantic.dataclasses.dataclass beartype.beartype
        typeguard.typechecked click.option click.argument click.version_option click.help_option
        click.password_option click.confirmation_option jaxtyping.jaxtyped
        """,
    ),
    (
        ("inert", "decorates", "name", "signature"),
        "pluggy.HookspecMarker.__call__ pluggy.HookimplMarker.__call__ pytest.hookspec",
    ),
    (("inert", "decorates", "name", "doc", "signature"), "click.command click.group"),
    (
        ("mutates", "decorates", "name", "doc", "signature", "registers"),
        """
        @command @callback @group @route @get @post @put @patch @delete @websocket @middleware @register @tool
        @errorhandler @exception_handler @before_request @after_request @on_event @head @options
        @api_route @result_callback
        @teardown_request @teardown_appcontext @before_app_request @app_errorhandler @context_processor @listener
        @template_filter @template_global @simple_tag @inclusion_tag @filter @tag @user_loader @resource @prompt
        """,
    ),
    (
        ("name", "module", "registers"),
        """
        django.db.* sqlalchemy.orm.* sqlalchemy.ext.* sqlmodel.SQLModel
        flask_sqlalchemy.* peewee.Model mongoengine.Document tortoise.Model tortoise.models.Model celery.Task luigi.*
        django.contrib.auth.models.* django.apps.AppConfig marshmallow.Schema
        """,
    ),
    (("doc", "signature"), "pydantic.BaseModel pydantic.RootModel pydantic_settings.BaseSettings msgspec.Struct"),
    (
        ("configures",),
        """
        dotenv.* environ.Env.read_env matplotlib.use gevent.monkey.* eventlet.monkey_patch nest_asyncio.apply
        django.setup django.conf.settings.configure django.core.wsgi.get_wsgi_application gi.require_version
        django.core.asgi.get_asgi_application pyximport.install pytest.importorskip rootutils.setup_root
        """,
    ),
    (("silences",), "logging.config.dictConfig logging.config.fileConfig"),
    (
        ("loaded",),
        """
        os.path collections.abc json.decoder json.encoder
        torch.nn torch.nn.functional torch.nn.init torch.nn.utils torch.optim torch.cuda torch.autograd
        torch.distributed torch.utils.data torch.linalg torch.jit numpy.linalg numpy.random numpy.fft jax.numpy jax.lax
        jax.random requests.exceptions requests.adapters requests.auth requests.utils click.exceptions
        """,
    ),
    (
        ("acts",),
        """
        antigravity this readline rlcompleter gevent.monkey eventlet pretty_errors coloredlogs.auto
        pip_system_certs setuptools torch_npu torch_xla intel_extension_for_pytorch pillow_avif hdf5plugin
        rioxarray hvplot pint_pandas comet_ml unsloth sklearn.experimental
        """,
    ),
)
