"""The dashboard's page and files."""

from fastapi import APIRouter

router = APIRouter()
