"""Prediction."""

from fastapi import APIRouter

router = APIRouter()
