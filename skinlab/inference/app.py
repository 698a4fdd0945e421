"""A page on this machine for trying a model on one image."""

import base64
import io
import os
import signal
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gradio
import jinja2
from PIL import Image
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

from skinlab.data.reading.values import MAX_AGE
from skinlab.data.vocabulary import SEXES, SITES
from skinlab.errors import UserError
from skinlab.inference.explanations import explain
from skinlab.inference.images import Named
from skinlab.inference.metadata import metadata_for
from skinlab.inference.model import TrainedModel
from skinlab.preprocessing import UnreadableImage
from skinlab.preprocessing.pixels import Rgb

MAX_MEGABYTES = 30
_HOST = "127.0.0.1"
_UNKNOWN = "unknown"
_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("skinlab.inference"), autoescape=True)


def serve(model: TrainedModel, port: int | None, announce: Callable[[str], None]) -> None:
    """Until Ctrl+C. Every setting that decides who sees what is fixed here, whatever the environment says."""
    for name in [name for name in os.environ if name.startswith("GRADIO_")]:
        del os.environ[name]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the folder below is removed
    with tempfile.TemporaryDirectory(prefix="skinlab-app-") as uploads:
        os.environ |= {"GRADIO_TEMP_DIR": uploads, "GRADIO_ANALYTICS_ENABLED": "False"}
        page = _page(model, Path(uploads).resolve())
        try:
            _, address, _ = page.launch(
                server_name=_HOST,
                server_port=port,
                share=False,
                max_file_size=MAX_MEGABYTES * 2**20,
                run_history=False,
                enable_monitoring=False,
                ssr_mode=False,
                footer_links=[],
                # Or another web site could reach the page, under a name of its own that points here.
                app_kwargs={"middleware": [Middleware(TrustedHostMiddleware, allowed_hosts=[_HOST, "localhost"])]},
                # The default theme fetches its fonts from the web.
                theme=gradio.themes.Base(font=["system-ui", "sans-serif"], font_mono=["monospace"]),
                css=_TEMPLATES.get_template("app.css").render(),
                quiet=True,
                prevent_thread_lock=True,
            )
        except OSError:
            raise UserError(f"Port {port or 7860} cannot be used. Choose another with --port.") from None
        announce(address)
        page.block_thread()


def _page(model: TrainedModel, uploads: Path) -> gradio.Blocks:
    def receive(path: str) -> tuple[None, Rgb | str]:
        """Only the preprocessed pixels are kept, in memory. Text is the reason why there are none."""
        try:
            return None, model.pixels(path)
        except UnreadableImage as error:
            return None, f"This file cannot be read: {error}."
        finally:
            if Path(path).resolve().is_relative_to(uploads):
                Path(path).unlink(missing_ok=True)

    def answer(pixels: Rgb | str | None, *values: object) -> str:
        if pixels is None or isinstance(pixels, str):
            return _html(problem=pixels)
        given = dict(zip(model.fields, values, strict=True))
        try:
            _, row = metadata_for([Named("image", pixels)], given or None, [model])
        except UserError as error:
            return _html(problem=str(error))
        return _html(pixels=pixels, explanation=explain(model, pixels, row))

    with gradio.Blocks(title="skinlab", analytics_enabled=False) as page:
        gradio.HTML(_TEMPLATES.get_template("header.html").render())
        with gradio.Row():
            with gradio.Column(scale=2, min_width=280):
                upload = gradio.File(label=f"Image, up to {MAX_MEGABYTES} MB", height=170)
                fields = [_field(model, name) for name in model.fields]
            with gradio.Column(scale=3, min_width=280):
                result = gradio.HTML(_html(), elem_id="result")
        pixels = gradio.State()
        # One at a time, because heat maps attach hooks to the shared network.
        answering: dict[str, Any] = {"inputs": [pixels, *fields], "outputs": result, "concurrency_id": "model"}
        upload.upload(receive, upload, [upload, pixels]).then(answer, **answering)
        for field in fields:
            field.change(answer, trigger_mode="always_last", show_progress="hidden", **answering)
    return page


def _field(model: TrainedModel, name: str) -> Any:
    vocabularies = {"sex": SEXES, "site": SITES, **model.encoding.categories}
    if name in vocabularies:
        return gradio.Dropdown([_UNKNOWN, *filter(None, vocabularies[name])], value=_UNKNOWN, label=name)
    hint = f"0 to {MAX_AGE} years, or empty" if name == "age" else "a number, or empty"
    return gradio.Textbox(label=name, placeholder=hint, max_lines=1)


def _html(**content: Any) -> str:
    return _TEMPLATES.get_template("result.html").render(content, as_png=_as_png)


def _as_png(rgb: Rgb) -> str:
    """Inside the page, so that no picture is ever a file on the server."""
    file = io.BytesIO()
    Image.fromarray(rgb).save(file, "PNG", compress_level=1)
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
