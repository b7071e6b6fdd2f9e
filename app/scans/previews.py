"""Pictures of scans, and analyses that are not kept."""

from fastapi import APIRouter

router = APIRouter()
