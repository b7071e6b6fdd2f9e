"""/v1/webhooks and /v1/deliveries"""

from fastapi import APIRouter

router = APIRouter()
