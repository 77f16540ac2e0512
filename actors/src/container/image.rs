//! Finding a container's image, or pulling it.

use std::collections::HashMap;
use std::time::Duration;

use bollard::errors::Error as EngineError;
use bollard::query_parameters::{CreateImageOptions, InspectImageOptions};
use futures_util::StreamExt;
use tokio::time::timeout;

use super::Step;
use super::engine::Engine;
use super::fault::Fault;
use super::prepare::Preparation;

/// How long a pull may make no progress.
const STALL: Duration = Duration::from_secs(120);

impl Preparation<'_> {
    /// Gives the image's id, after pulling it if the engine lacks it.
    pub(super) async fn image(&self, engine: &Engine) -> Result<String, Fault> {
        let name = &self.wish.image;
        let look = async || {
            let inspected = engine.docker.inspect_image(name, None::<InspectImageOptions>).await;
            engine.found(inspected).map(|image| image?.id)
        };
        if let Some(id) = look().await? {
            return Ok(id);
        }
        self.with_notices(name, |name| self.pull(engine, name)).await?;
        look().await?.ok_or_else(|| Fault::ImageMissing(name.clone()))
    }

    async fn pull(&self, engine: &Engine, image: &str) -> Result<(), Fault> {
        // With no tag, the engine would pull them all.
        let has_tag = image.rsplit('/').next().is_some_and(|last| last.contains([':', '@']));
        let options = CreateImageOptions {
            from_image: Some(image.to_owned()),
            tag: (!has_tag).then(|| "latest".to_owned()),
            ..Default::default()
        };
        let (mut reports, mut layers, mut shown) =
            (engine.docker.create_image(Some(options), None, None), HashMap::new(), None);
        let stalled = |_| Fault::RegistryUnreachable {
            image: image.to_owned(),
            detail: format!("nothing came for {} s", STALL.as_secs()),
        };
        while let Some(report) = timeout(STALL, reports.next()).await.map_err(stalled)? {
            let report = report.map_err(|error| match error {
                EngineError::DockerResponseServerError { message, .. }
                | EngineError::DockerStreamError { error: message } => Fault::of_pull(image, &message),
                other => engine.fault(other),
            })?;
            if let (Some(layer), Some("Downloading"), Some(progress)) =
                (report.id, report.status.as_deref(), report.progress_detail)
            {
                layers.insert(layer, (progress.current.unwrap_or(0), progress.total.unwrap_or(0)));
                let (done, all) = layers
                    .values()
                    .fold((0, 0), |(done, all), (current, total)| (done + current, all + total));
                let megabytes = (done / 1_000_000, all / 1_000_000);
                if shown.replace(megabytes) != Some(megabytes) {
                    (self.tell)(Step::Progress(format!(
                        "pulling {image}: {} of {} MB",
                        megabytes.0, megabytes.1
                    )));
                }
            }
        }
        Ok(())
    }
}
