"""A shop that knows nothing of oncegate, and would fulfil an order again on every retry."""

import os

import stripe
from flask import Flask, request

app = Flask(__name__)
fulfilled = []


@app.post("/webhooks/stripe")
def webhook():
    signature = request.headers.get("Stripe-Signature", "")
    try:
        event = stripe.Webhook.construct_event(request.data, signature, os.environ["STRIPE_SECRET"])
    except stripe.SignatureVerificationError:
        return "bad signature", 400
    fulfilled.append(event.id)
    return "fulfilled"


@app.get("/fulfilled")
def list_fulfilled():
    return fulfilled
