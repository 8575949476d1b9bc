//! The Lua scripts. Each starts with `prelude.lua`, so a replica refuses them all and a full server
//! runs them all. Each needs a key, because that is how a proxy routes it.

use std::sync::LazyLock;

use data_encoding::HEXLOWER;
use redis::{Cmd, FromRedisValue};
use sha1::{Digest, Sha1};

use super::connection::{ClientError, Connection, TIMEOUT};

/// Runs a batch of reads and swaps.
pub static ROWS: LazyLock<Script> = LazyLock::new(|| {
    Script::new(concat!(
        include_str!("packed.lua"),
        include_str!("rows.lua")
    ))
});
pub static BUCKETS: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("buckets.lua")));
pub static RANGE: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("range.lua")));
pub static STATS: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("stats.lua")));
pub static SOURCES: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("sources.lua")));
pub static HINTS: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("hints.lua")));
pub static PROBE: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("probe.lua")));
/// Does nothing, and so shows whether this server is a primary that runs scripts on these keys.
pub static PING: LazyLock<Script> = LazyLock::new(|| Script::new("return 1"));
/// Returns a blob's length, or nil if there is none.
pub static LENGTH: LazyLock<Script> = LazyLock::new(|| {
    Script::new("return redis.call('EXISTS', KEYS[1]) == 1 and redis.call('STRLEN', KEYS[1])")
});
/// Makes a meaningless write, for WAIT to wait for or a survey to look for.
pub static MARK: LazyLock<Script> =
    LazyLock::new(|| Script::new("redis.call('SET', KEYS[1], '', 'PX', 10000)"));
/// Returns whether the server that runs it has the last key.
pub static SEES_LAST: LazyLock<Script> =
    LazyLock::new(|| Script::new("return redis.call('EXISTS', KEYS[#KEYS])"));
/// Deletes a key, and returns whether it was there. It leaves a refusal for the probe to name.
pub static DISCARD: LazyLock<Script> =
    LazyLock::new(|| Script::new("return redis.pcall('DEL', KEYS[1]) == 1"));
/// This and `INFO` carry a command without keys through a proxy, to the server of the script's key.
pub static SCAN: LazyLock<Script> =
    LazyLock::new(|| Script::new("return redis.call('SCAN', unpack(ARGV))"));
pub static INFO: LazyLock<Script> = LazyLock::new(|| {
    Script::new("local info = redis.pcall('INFO', 'memory') return info.err and '' or info")
});

/// A Lua script that is run by its digest, and sent in full when the server does not have it.
pub struct Script {
    source: String,
    digest: String,
}

impl Script {
    fn new(body: &str) -> Self {
        let source = [include_str!("prelude.lua"), body].concat();
        let digest = HEXLOWER.encode(&Sha1::digest(&source));
        Self { source, digest }
    }

    pub async fn run<T: FromRedisValue>(
        &self,
        connection: &Connection,
        keys: &[impl AsRef<[u8]>],
        args: &[&[u8]],
    ) -> Result<T, ClientError> {
        let by_digest = command("EVALSHA", &self.digest, keys, args);
        match connection.query(&by_digest, TIMEOUT).await {
            Err(error) if error.code() == Some("NOSCRIPT") => {
                connection.query(&self.in_full(keys, args), TIMEOUT).await
            }
            reply => reply,
        }
    }

    pub fn in_full(&self, keys: &[impl AsRef<[u8]>], args: &[&[u8]]) -> Cmd {
        command("EVAL", &self.source, keys, args)
    }
}

fn command(name: &str, script: &str, keys: &[impl AsRef<[u8]>], args: &[&[u8]]) -> Cmd {
    let words = || keys.iter().map(AsRef::as_ref).chain(args.iter().copied());
    let bytes = words().map(<[u8]>::len).sum::<usize>() + script.len() + 16;
    let mut cmd = Cmd::with_capacity(keys.len() + args.len() + 3, bytes);
    cmd.arg(name).arg(script).arg(keys.len());
    for word in words() {
        cmd.arg(word);
    }
    cmd
}
