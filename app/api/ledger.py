"""A frozen model's later life: its test, its refit, and the ledger of all looks."""

from fastapi import APIRouter

router = APIRouter(prefix="/v1", tags=["ledger"])
