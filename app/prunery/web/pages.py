"""The web pages' public side: one empty shell, its static files, and the API's reference page.

A browser cannot put a key on a plain link. So every page starts as the same shell, which holds no
data, and its script fetches the page's content from `fragments` with the key in a header.
"""

from fastapi import APIRouter, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from prunery.report.templating import SCRIPT_SOURCE
from prunery.web.rendering import render

router = APIRouter(include_in_schema=False)

_static = StaticFiles(
    packages=[
        (package, "static") for package in ("prunery.web", "prunery.report", "fastapi_offline")
    ]
)
_POLICY = (
    f"default-src 'self'; script-src 'self' {SCRIPT_SOURCE}; style-src 'self' 'unsafe-inline';"
    " img-src 'self' data:; base-uri 'self'; form-action 'none'; frame-ancestors 'none'"
)


@router.get("/")
@router.get("/ui/datasets/{dataset_id}")
@router.get("/ui/runs/{run_id}")
@router.get("/ui/runs/{run_id}/report")
@router.get("/ui/models")
@router.get("/ui/models/{ref}")
@router.get("/ui/aliases")
@router.get("/ui/ledger")
async def shell(request: Request) -> HTMLResponse:
    """All links are relative to its `<base>`, so that they work under any path prefix."""
    prefix = request.scope.get("root_path")
    root = f"{prefix}/" if prefix else "./" + "../" * (request.scope["path"].count("/") - 1)
    return HTMLResponse(render("shell", root=root), headers={"Content-Security-Policy": _POLICY})


@router.get("/ui/static/{name}")
async def static_file(name: str, request: Request) -> Response:
    response = await _static.get_response(name, request.scope)
    response.headers["Cache-Control"] = "no-cache"  # Or an upgrade would meet a stale script.
    return response


@router.get("/docs")
async def reference() -> HTMLResponse:
    return get_swagger_ui_html(
        openapi_url="openapi.json",
        title="Prunery API",
        swagger_js_url="ui/static/swagger-ui-bundle.js",
        swagger_css_url="ui/static/swagger-ui.css",
        swagger_favicon_url="ui/static/icon.svg",
        swagger_ui_parameters={"validatorUrl": None},
    )
