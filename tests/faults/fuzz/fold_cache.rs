//! Fuzzes the entries of the fold cache. Each byte of an entry is damaged as one character.

use std::fs;

use ostler::agents::fold_cache::FoldCache;
use ostler::engine::oneshot;
use ostler::system::files;

use super::fuzz;
use crate::support::test_env::TestEnv;

#[test]
fn entries() {
    let env = TestEnv::new();
    let (mut session, config) = (env.claude("a"), env.config().engine);
    session.prompt("Fix the parser").and_then(|()| session.edit("a.rs")).unwrap();
    session.shell("cargo test", "test result: FAILED. 1 passed; 1 failed").unwrap();
    session.delegate("Review it", "a1").and_then(|mut own| own.edit("b.rs")).unwrap();
    let timeline = || oneshot::report(config.clone(), &session.transcript).unwrap().timeline;
    let (fresh, cache) = (timeline(), FoldCache::new(&config.cache));
    let entry = files::entries(&config.cache.join("folds")).remove(0);
    let intact = fs::read(&entry).unwrap();
    let (content, checksum) = intact.split_last_chunk::<4>().unwrap();
    let load = |content: &[u8]| {
        fs::write(&entry, [content, &crc32fast::hash(content).to_le_bytes()].concat()).unwrap();
        cache.load(&session.transcript)
    };
    assert!(load(content).is_some());
    fuzz(&[String::from_iter(content.iter().copied().map(char::from))], |_, text| {
        let damaged = Vec::from_iter(text.chars().map(|c| c as u8));
        // With a checksum that fits, the damage reaches the decoder.
        load(&damaged);
        fs::write(&entry, [&damaged[..], checksum].concat()).unwrap();
        assert_eq!(timeline(), fresh);
    });
}
