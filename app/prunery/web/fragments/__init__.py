"""The content of each web page, rendered from the API's own views. It needs a full key.

Fragments only read. Whatever a page changes, its script changes through the public API.
"""

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from prunery.web.fragments import datasets, deletions, lists, models, runs, trees

router = APIRouter(
    prefix="/fragments", include_in_schema=False, default_response_class=HTMLResponse
)
for _module in (datasets, runs, models, trees, lists, deletions):
    router.include_router(_module.router)
