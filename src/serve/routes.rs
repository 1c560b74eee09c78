//! What each path answers, and its description in OpenAPI.

use super::access::Access;
use super::failure::Failure;
use super::metrics::{self, Metrics};
use super::queue::Queue;
use super::request::{Questions, Reply};
use super::{limits, page};
use crate::api::Model;
use crate::error::Error;
use axum::body::Bytes;
use axum::extract::rejection::QueryRejection;
use axum::extract::{DefaultBodyLimit, FromRequest, MatchedPath, Query, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::time::Instant;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::{IntoParams, OpenApi, ToSchema};

const COMPLETIONS: usize = 10;

pub struct App {
    pub model: Arc<Model>,
    pub page: Bytes,
    pub queue: Queue,
    pub access: Access,
    pub metrics: Arc<Metrics>,
}

type Shared = State<Arc<App>>;

pub fn router(app: App) -> Router {
    let app = Arc::new(app);
    let script =
        async || ([(header::CONTENT_TYPE, "text/javascript; charset=utf-8")], page::SCRIPT);
    let paths =
        "the paths are GET /, /complete, /health, /metrics and /openapi.json, and POST /predict";
    Router::new()
        .route("/", get(home))
        .route("/page.js", get(script))
        .route("/predict", post(predict))
        .route("/complete", get(complete))
        .route("/health", get(health))
        .route("/metrics", get(counts))
        .route("/openapi.json", get(description))
        .fallback(async move || Failure::new(StatusCode::NOT_FOUND, paths))
        .method_not_allowed_fallback(async move || {
            Failure::new(StatusCode::METHOD_NOT_ALLOWED, paths)
        })
        .layer(DefaultBodyLimit::max(limits::BODY_BYTES))
        .layer(from_fn_with_state(app.clone(), guard))
        .with_state(app)
}

/// Lets in only those who may ask, and counts all.
async fn guard(State(app): Shared, request: Request, next: Next) -> Response {
    let start = Instant::now();
    let matched = request.extensions().get::<MatchedPath>().cloned();
    let route = matched.as_ref().map_or("other", MatchedPath::as_str);
    let mut access = app.access.check_site(request.headers());
    if route != "/health" {
        access = access.and_then(|()| app.access.check_token(request.headers()));
    }
    let mut response = match access {
        Ok(()) => next.run(request).await,
        Err(failure) => failure.into_response(),
    };
    response
        .headers_mut()
        .insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    app.metrics.count_request(route, response.status(), start.elapsed());
    response
}

async fn home(State(app): Shared) -> impl IntoResponse {
    ([(header::CONTENT_SECURITY_POLICY, page::POLICY)], Html(app.page.clone()))
}

/// Answers a question as `graphburn predict --json` does, or each in a list.
#[utoipa::path(post, path = "/predict", request_body = Questions, responses(
    (status = 200, description = "The answer, or an entry for each question.", body = Reply),
    (status = "4XX", description = "The request is at fault.", body = Failure),
    (status = 503, description = "The server is at its capacity, or has run out of time.", body = Failure),
))]
async fn predict(State(app): Shared, request: Request) -> Result<impl IntoResponse, Failure> {
    let body = tokio::time::timeout(limits::SLOW_CLIENT, Bytes::from_request(request, &())).await;
    let body =
        body.map_err(|_| Failure::new(StatusCode::REQUEST_TIMEOUT, "the body came too slowly"))?;
    let body = body.map_err(|rejection| match rejection.status() {
        status @ StatusCode::PAYLOAD_TOO_LARGE => Failure::new(
            status,
            format!("the body is larger than the limit of {} bytes", limits::BODY_BYTES),
        ),
        status => Failure::new(status, rejection),
    })?;
    let questions = Questions::parse(&body)?;
    let rows = questions.most_rows(&app.model)?;
    Ok(([(header::CONTENT_TYPE, "application/json")], app.queue.ask(questions, rows).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Typed {
    /// A field of a question, such as `head`.
    field: String,
    /// What has been typed into it.
    text: String,
}

/// A label that a field takes.
#[derive(Serialize, ToSchema)]
struct Completion {
    label: String,
    /// Its name, if the run has one for it.
    name: Option<String>,
    /// What to ask with: the name, if that means this label alone.
    value: String,
}

/// Lists some labels of a field that hold a text, or whose names do.
#[utoipa::path(get, path = "/complete", params(Typed), responses(
    (status = 200, description = "The best first.", body = Vec<Completion>),
    (status = "4XX", description = "The request is at fault.", body = Failure),
    (status = 503, description = "The server is at its capacity.", body = Failure),
))]
async fn complete(
    State(app): Shared,
    typed: Result<Query<Typed>, QueryRejection>,
) -> Result<Json<Vec<Completion>>, Failure> {
    let Query(Typed { field, text }) = typed.map_err(Failure::bad_request)?;
    let permit = app.queue.admit(COMPLETIONS)?;
    let search = move || {
        let _permit = permit;
        let own = app.model.form().fields.into_iter().find(|own| own.name == field);
        let labels = own
            .ok_or_else(|| Failure::bad_request(format!("this run takes no labels in `{field}`")))?
            .labels;
        let completion = |id| {
            let label = labels.label(id);
            let name = labels.name(id);
            let value =
                name.filter(|name| labels.find("", name) == Ok(id)).unwrap_or(&label).into();
            Completion { label: label.into(), name: name.map(Into::into), value }
        };
        Ok(Json(labels.completions(&text, COMPLETIONS).into_iter().map(completion).collect()))
    };
    tokio::task::spawn_blocking(search).await.map_err(Error::failure)?
}

#[derive(Serialize, ToSchema)]
struct Health {
    /// Always `ok`.
    status: &'static str,
}

/// Tells that the model is open. It needs no token.
#[utoipa::path(get, path = "/health", security(()), responses((status = 200, description = "It is.", body = Health)))]
async fn health() -> Json<Health> {
    Json(Health { status: "ok" })
}

/// Gives the server's counts, for Prometheus.
#[utoipa::path(get, path = "/metrics", operation_id = "metrics", responses(
    (status = 200, description = "In OpenMetrics' text.", body = String, content_type = "application/openmetrics-text"),
))]
async fn counts(State(app): Shared) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, metrics::CONTENT_TYPE)], app.metrics.text(app.queue.load()))
}

async fn description() -> Json<utoipa::openapi::OpenApi> {
    #[derive(OpenApi)]
    #[openapi(paths(predict, complete, health, counts), security((), ("token" = [])))]
    struct Api;

    let mut api = Api::openapi();
    let token = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    api.components.get_or_insert_default().add_security_scheme("token", token);
    Json(api)
}
