"""The web pages and the API's reference page."""

from fastapi import APIRouter

router = APIRouter(include_in_schema=False)
