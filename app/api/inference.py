"""Open Inference Protocol."""

from fastapi import APIRouter

router = APIRouter()
