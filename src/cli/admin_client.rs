//! A client of the admin API.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE, HOST};
use http::{HeaderValue, Method, StatusCode};
use http_body_util::{BodyExt, Limited};
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::admin_endpoint::ConnectionFlags;
use super::admin_endpoint::Endpoint;
use crate::admin::wire::{self, EventsQuery, Summary};
use crate::server::SocketPath;
use crate::settings::{Address, UpstreamSettings};
use crate::upstream::{Client, Deadline, SendResult, Upstream};

const TIMEOUT: Duration = Duration::from_secs(60);
const MAX_RESPONSE_BYTES: usize = 256 << 20;

pub struct AdminClient {
    client: Client,
    address: Address,
    prefix: String,
    authorization: Option<HeaderValue>,
    /// Keeps the path in `address` valid.
    _socket: Option<SocketPath>,
}

/// A response other than 200.
#[derive(Debug, thiserror::Error)]
#[error("{message} ({status})")]
pub struct ApiError {
    pub status: StatusCode,
    pub message: String,
}

impl AdminClient {
    pub fn new(connection: ConnectionFlags) -> anyhow::Result<Self> {
        Ok(match connection.resolve()? {
            Endpoint::Listener(url, token) => Self {
                prefix: url.prefix,
                ..Self::at(url.address, &token)?
            },
            Endpoint::Socket(path) => {
                let client = Self::without_token(Address::Unix(path.as_path().into()))?;
                Self {
                    _socket: Some(path),
                    ..client
                }
            }
        })
    }

    pub fn at(address: Address, token: &SecretString) -> anyhow::Result<Self> {
        let bearer = format!("Bearer {}", token.expose_secret().trim()).parse();
        Ok(Self {
            authorization: Some(bearer.context("the token has a control character")?),
            ..Self::without_token(address)?
        })
    }

    fn without_token(address: Address) -> anyhow::Result<Self> {
        let settings = UpstreamSettings::trusting_the_system(address)?;
        Ok(Self {
            client: Client::new(&settings),
            address: settings.address,
            prefix: String::new(),
            authorization: None,
            _socket: None,
        })
    }

    pub async fn get<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &impl Serialize,
    ) -> anyhow::Result<T> {
        let target = format!("{path}?{}", query_string(query)?);
        self.call(Method::GET, &target, Bytes::new()).await
    }

    pub async fn post<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &impl Serialize,
    ) -> anyhow::Result<T> {
        self.call(Method::POST, path, serde_json::to_vec(body)?.into())
            .await
    }

    pub fn pages(&self, query: EventsQuery) -> Pages<'_> {
        Pages {
            client: self,
            query: Some(query),
            caveats: BTreeSet::new(),
        }
    }

    async fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        target: &str,
        body: Bytes,
    ) -> anyhow::Result<T> {
        let address = &self.address;
        let mut request = http::Request::builder()
            .method(method)
            .uri(format!("{}{target}", self.prefix))
            .header(HOST, address.host())
            .header(CONTENT_TYPE, "application/json")
            .body(body.into())?;
        if let Some(bearer) = &self.authorization {
            request.headers_mut().insert(AUTHORIZATION, bearer.clone());
        }
        let deadline = Deadline::within(TIMEOUT);
        let no_response =
            || anyhow!("{address} did not finish answering; an action may still have taken effect");
        let response = match self.client.send(request, deadline, None).await {
            SendResult::Answered(response) => response,
            SendResult::NotSent(cause) => bail!(
                "cannot reach the admin API at {address}: {cause}; it needs a running `oncegate serve` with admin.tokens set"
            ),
            SendResult::Unknown(_) => return Err(no_response()),
        };
        let status = response.status();
        let body = Limited::new(response.into_body(), MAX_RESPONSE_BYTES).collect();
        let Ok(Ok(body)) = tokio::time::timeout_at(deadline.finish_by, body).await else {
            return Err(no_response());
        };
        let body = body.to_bytes();
        let not_admin_api = |_| {
            anyhow!(
                "{address} answered {status}, but not as this version's admin API does; is it the address in admin.listen?"
            )
        };
        if status == StatusCode::OK {
            return serde_json::from_slice(&body).map_err(not_admin_api);
        }
        let wire::Problem { error: message } =
            serde_json::from_slice(&body).map_err(not_admin_api)?;
        Err(ApiError { status, message }.into())
    }
}

fn query_string(query: &impl Serialize) -> serde_json::Result<String> {
    let mut encoded = form_urlencoded::Serializer::new(String::new());
    for (name, value) in serde_json::to_value(query)?
        .as_object()
        .into_iter()
        .flatten()
    {
        match value {
            Value::Null => continue,
            Value::String(text) => encoded.append_pair(name, text),
            other => encoded.append_pair(name, &other.to_string()),
        };
    }
    Ok(encoded.finish())
}

/// A listing, with one page in memory at a time.
pub struct Pages<'a> {
    client: &'a AdminClient,
    /// The query for the next page, if there is one.
    query: Option<EventsQuery>,
    /// Why the pages so far may lack an event or repeat one.
    pub caveats: BTreeSet<String>,
}

impl Pages<'_> {
    /// Returns the next page, or `None` at the end. A page before the end may be empty.
    pub async fn next(&mut self) -> anyhow::Result<Option<Vec<Summary>>> {
        let Some(query) = self.query.take() else {
            return Ok(None);
        };
        let page: wire::Events = self.client.get(wire::EVENTS, &query).await?;
        self.caveats.extend(page.caveats);
        self.query = page.next.map(|next| EventsQuery {
            cursor: Some(next),
            ..query
        });
        Ok(Some(page.events))
    }
}
