"""STOW-RS."""

from fastapi import APIRouter

router = APIRouter()
