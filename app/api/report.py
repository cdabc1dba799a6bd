"""A run's report."""

from fastapi import APIRouter

router = APIRouter(tags=["runs"])
