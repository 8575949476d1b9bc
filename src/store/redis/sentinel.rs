//! Keeps asking every sentinel for the master. A deposed master takes writes until it hears of
//! its fall, and they are lost, so waiting for it to refuse one would be too late.

use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use redis::{ConnectionAddr, cmd};
use tokio::sync::watch;

use super::connection::{Connection, Failure, TIMEOUT, beside};
use super::link::Whereabouts;
use super::server::{self, Current};
use super::settings::{Sentinels, Settings, Topology, Url};
use crate::store::StoreError;

const INTERVAL: Duration = Duration::from_millis(200);

pub async fn follow(settings: Current, count: usize, master: watch::Sender<Whereabouts>) {
    let votes = Mutex::new(vec![None; count]);
    let (settings, votes, master) = (&settings, &votes, &master);
    let poll = |place: usize| async move {
        let mut connection = None;
        loop {
            let settings = settings.load_full();
            let Topology::Sentinel(sentinels) = &settings.topology else {
                return;
            };
            let Some(url) = sentinels.nodes.get(place) else {
                return;
            };
            let answer = ask(&mut connection, url, sentinels, &settings).await;
            master.send_if_modified(|known| {
                let mut votes = votes.lock();
                if let Some(vote) = votes.get_mut(place) {
                    *vote = Some(vote_in(answer, url, sentinels));
                }
                let elected = elect(&votes, known);
                std::mem::replace(known, elected) != *known
            });
            tokio::time::sleep(INTERVAL).await;
        }
    };
    join_all((0..count).map(poll)).await;
}

type Answer = Result<Option<(String, u16)>, Failure>;

async fn ask(
    kept: &mut Option<Connection>,
    url: &Url,
    sentinels: &Sentinels,
    settings: &Settings,
) -> Answer {
    let connection = match kept.take() {
        Some(connection) => connection,
        None => server::open(url.0.clone(), &sentinels.login, settings).await?,
    };
    let mut question = cmd("SENTINEL");
    question.arg("GET-MASTER-ADDR-BY-NAME");
    let master = (connection.ask(question.arg(&sentinels.master), TIMEOUT)).await?;
    *kept = Some(connection);
    Ok(master)
}

fn vote_in(answer: Answer, url: &Url, sentinels: &Sentinels) -> Result<ConnectionAddr, StoreError> {
    let problem = match answer {
        Ok(Some((host, port))) => return Ok(beside(url.0.addr(), &host, port)),
        Ok(None) => format!(
            "knows no master named {:?}; check store.sentinel.master",
            sentinels.master
        ),
        Err(failure) => {
            format!("cannot be asked ({failure}); check store.sentinel's nodes and password")
        }
    };
    let message = format!("the sentinel at {url} {problem}");
    Err(StoreError::Unavailable(message))
}

/// A majority decides at once. Short of one, once all have been tried, the address with the most
/// votes does. The known master wins a tie, and stays if no sentinel answers.
fn elect(votes: &[Whereabouts], known: &Whereabouts) -> Whereabouts {
    let support = |vote: &Whereabouts| votes.iter().filter(|other| *other == vote).count();
    let is_address = |vote: &&Whereabouts| matches!(vote, Some(Ok(_)));
    let candidates = votes.iter().chain([known]).filter(is_address);
    match candidates.max_by_key(|vote| support(vote)) {
        Some(leader) if 2 * support(leader) > votes.len() => leader.clone(),
        _ if votes.contains(&None) => known.clone(),
        Some(leader) => leader.clone(),
        None => votes.first().cloned().flatten(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn vote(mark: char) -> Whereabouts {
        match mark {
            '?' => None,
            '!' => Some(Err(StoreError::Unavailable("down".into()))),
            host => Some(Ok(ConnectionAddr::Tcp(host.into(), 1))),
        }
    }

    #[test]
    fn no_lone_stale_sentinel_moves_the_master() {
        for (votes, known, elected) in [
            ("a??", '?', '?'),
            ("bb?", 'a', 'b'),
            ("abb", 'a', 'b'),
            ("ab!", 'a', 'a'),
            ("ab!", 'b', 'b'),
            ("!b!", 'a', 'b'),
            ("!!!", 'a', 'a'),
            ("!!!", '?', '!'),
        ] {
            let cast: Vec<_> = votes.chars().map(vote).collect();
            assert_eq!(elect(&cast, &vote(known)), vote(elected), "{votes}");
        }
    }
}
