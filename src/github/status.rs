//! Finds the pull requests of many branches, with one call for each host.

use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use serde_json::{Map, Value};

use super::nodes::{METHOD_FIELDS, line, methods, nodes, pull_fields, read_pull, time};
use super::{Api, GhError, LocalBranch, texts};
use crate::domain::pull_request::followed::Upstream;
use crate::domain::pull_request::{PullRequest, Repository};

/// GitHub stops a query that takes ten seconds, so a larger batch is divided.
const BATCH_SIZE: usize = 40;
const USUAL_HOST: &str = "github.com";

pub struct Wanted {
    pub branch: LocalBranch,
    pub upstream: Upstream,
    pub earlier: Option<Arc<PullRequest>>,
    /// The address of a pull request that counts however the branch has moved since its end.
    pub opened: Option<String>,
}

pub type Fetched = Result<Option<PullRequest>, GhError>;

/// Asks `gh` which repository a checkout belongs to, so that its choice among the remotes applies.
pub fn find_upstream(api: &mut Api, checkout: &Path) -> Result<Upstream, GhError> {
    api.round.cost += 1;
    let fields = "name,owner,url,defaultBranchRef,parent";
    let answer: Value = api.gh.in_folder(checkout).json(&["repo", "view", "--json", fields])?;
    let url = line(&answer["url"]);
    let host = url.split('/').nth(2).unwrap_or(USUAL_HOST);
    let repository = |node: &Value| {
        let (owner, name) = (line(&node["owner"]["login"]), line(&node["name"]));
        (!owner.is_empty() && !name.is_empty()).then(|| Repository { host: host.to_owned(), owner, name })
    };
    Ok(Upstream {
        repository: repository(&answer).ok_or_else(|| GhError::other("it named no repository"))?,
        default_branch: line(&answer["defaultBranchRef"]["name"]),
        parent: repository(&answer["parent"]),
    })
}

impl Wanted {
    /// Whether the branch was pushed to this account. A remote's URL may hold an earlier name of the repository.
    fn is_owner(&self, login: &str) -> bool {
        self.branch.owners.contains(&login.to_lowercase())
            || (self.branch.has_one_remote && self.upstream.repository.owner == login)
    }

    /// The repositories that may hold its pull request. A default branch has none in its own repository.
    fn repositories(&self) -> impl Iterator<Item = &Repository> {
        let Upstream { repository, default_branch, parent } = &self.upstream;
        let is_default = self.branch.pushed_name == *default_branch && self.is_owner(&repository.owner);
        parent.iter().chain((!is_default).then_some(repository))
    }

    /// Chooses among the pull requests that have the branch's name, which come newest first.
    fn choose<'a>(&self, candidates: &'a [Value]) -> Option<&'a Value> {
        let is_known =
            |node: &Value| self.earlier.as_ref().is_some_and(|earlier| node["url"] == *earlier.url);
        let mut own = candidates
            .iter()
            .filter(|node| is_known(node) || self.is_owner(&line(&node["headRepositoryOwner"]["login"])));
        own.clone().find(|node| node["state"] == "OPEN").or_else(|| {
            own.next().filter(|node| {
                self.opened.as_ref().is_some_and(|url| node["url"] == **url)
                    || !self.branch.is_newer_than(&line(&node["headRefOid"]), time(&node["closedAt"]))
            })
        })
    }
}

/// Returns a result for each branch, in order.
pub fn fetch(api: &mut Api, wanted: &[Wanted]) -> Vec<Fetched> {
    let mut results: Vec<Fetched> = vec![Ok(None); wanted.len()];
    let lookups =
        wanted.iter().enumerate().flat_map(|(index, one)| one.repositories().map(move |at| (index, at)));
    for (host, lookups) in lookups.into_group_map_by(|(_, repository)| &repository.host) {
        let mut failure = None;
        for batch in lookups.chunks(BATCH_SIZE) {
            let (query, variables) =
                query(batch.iter().map(|(index, at)| (*at, &*wanted[*index].branch.pushed_name)));
            let answer = failure.clone().map_or_else(|| api.graphql(host, &query, variables), Err);
            failure = failure.or(answer.as_ref().err().cloned());
            for (alias, (index, repository)) in batch.iter().enumerate() {
                let part =
                    answer.as_ref().map_err(GhError::clone).and_then(|all| all.part(&format!("p{alias}")));
                let found = part.and_then(|part| match &failure {
                    Some(failure) => Err(failure.clone()),
                    None => complete(api, &wanted[*index], repository, part),
                });
                failure = failure.or(found.as_ref().err().filter(|error| error.is_general()).cloned());
                if rank(&found) > rank(&results[*index]) {
                    results[*index] = found;
                }
            }
        }
        failure.iter().for_each(|failure| api.note_failure(failure));
    }
    results
}

/// Orders the results of a fork and its parent. A failure may hide an open pull request.
fn rank(result: &Fetched) -> u8 {
    match result {
        Ok(None) => 0,
        Ok(Some(pull)) if !pull.is_open() => 1,
        Err(_) => 2,
        Ok(Some(_)) => 3,
    }
}

/// The newest pull request is nearly always the right one, so only that is asked for in full.
fn query<'a>(lookups: impl Iterator<Item = (&'a Repository, &'a str)>) -> (String, Value) {
    let (mut parameters, mut aliases, mut variables) = (Vec::new(), String::new(), Map::new());
    for (at, (repository, branch)) in lookups.enumerate() {
        for (name, value) in [("o", &*repository.owner), ("n", &*repository.name), ("b", branch)] {
            parameters.push(format!("${name}{at}: String!"));
            variables.insert(format!("{name}{at}"), value.into());
        }
        let newest = format!("headRefName: $b{at}, orderBy: {{field: CREATED_AT, direction: DESC}}");
        aliases.push_str(&format!(
            "p{at}: repository(owner: $o{at}, name: $n{at}) {{ {METHOD_FIELDS}
            newest: pullRequests(first: 1, {newest}) {{ nodes {{ ...Whole }} }}
            open: pullRequests(first: 100, states: [OPEN], {newest}) {{ nodes {{ ...Brief }} }}
            ended: pullRequests(first: 100, states: [MERGED, CLOSED], {newest}) {{ nodes {{ ...Brief }} }} }}\n"
        ));
    }
    let query = format!(
        "query Branches({}) {{ rateLimit {{ cost remaining resetAt }} {aliases} }}
        fragment Brief on PullRequest {{ number url state headRefOid closedAt headRepositoryOwner {{ login }} }}
        fragment Whole on PullRequest {{ {} }}",
        parameters.join(", "),
        pull_fields(),
    );
    (query, variables.into())
}

fn complete(api: &mut Api, wanted: &Wanted, repository: &Repository, part: &Value) -> Fetched {
    let candidates = [nodes(&part["open"]), nodes(&part["ended"])].concat();
    let Some(number) = wanted.choose(&candidates).and_then(|node| node["number"].as_u64()) else {
        return Ok(None);
    };
    let node = match nodes(&part["newest"]) {
        [newest] if newest["number"] == number => newest.clone(),
        _ => api.pull_request((repository, number), &pull_fields(), None)?,
    };
    let mut pull = read_pull(api, repository, &node)?;
    pull.methods = methods(part);
    pull.has_unpushed_commits = pull.is_open() && wanted.branch.has_unpushed_commits(&pull.head);
    let earlier = wanted.earlier.as_deref().filter(|earlier| earlier.url == pull.url);
    texts::add(api, &mut pull, earlier)?;
    pull.note_news(earlier, time(&node["createdAt"]));
    Ok(Some(pull))
}
