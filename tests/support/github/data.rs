//! The scripted server's repositories, and how a query reads and changes them.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::graphql::{Document, Selection};

const LONG_AGO: &str = "2020-01-01T00:00:00Z";
const PAGE_LIMIT: u64 = 100;

/// Nodes have GraphQL's field names, and an array stands for a connection.
#[derive(Default)]
pub struct Data {
    pub repositories: BTreeMap<String, Value>,
    /// The input of each merge that was carried out.
    pub merges: Vec<Value>,
    /// Fields that a pull request takes on just before the next merge is considered.
    pub before_merge: Option<Value>,
    errors: Vec<Value>,
}

/// Sets the fields of `node` that `changes` has.
pub fn overlay(node: &mut Value, changes: Value) {
    node.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
}

impl Data {
    pub fn add_repository(&mut self, full_name: &str) {
        let (owner, name) = full_name.split_once('/').unwrap();
        let repository = json!({
            "id": full_name, "name": name, "nameWithOwner": full_name, "owner": {"login": owner},
            "url": format!("https://github.com/{full_name}"), "defaultBranchRef": {"name": "main"},
            "hasIssuesEnabled": true, "viewerPermission": "WRITE", "viewerDefaultMergeMethod": "SQUASH",
            "squashMergeAllowed": true, "mergeCommitAllowed": true, "rebaseMergeAllowed": true,
            "issues": [], "pullRequests": [],
        });
        self.repositories.insert(full_name.to_owned(), repository);
    }

    /// Changes the issue or pull request with this number, after creating it if need be.
    pub fn set(&mut self, repository: &str, list: &str, number: u64, fields: Value) -> Value {
        let nodes = self.repositories.get_mut(repository).unwrap()[list].as_array_mut().unwrap();
        if !nodes.iter().any(|node| node["number"] == number) {
            let (kind, path) = if list == "issues" { ("Issue", "issues") } else { ("PullRequest", "pull") };
            nodes.push(json!({
                "__typename": kind, "id": format!("{repository}#{number}"), "number": number, "state": "OPEN",
                "url": format!("https://github.com/{repository}/{path}/{number}"),
                "title": format!("Change {number}"), "body": "", "author": {"login": "me"},
                "createdAt": LONG_AGO, "updatedAt": LONG_AGO, "baseRefName": "main", "isDraft": false,
                "headRefOid": format!("{number:040}"), "mergeable": "MERGEABLE", "mergeStateStatus": "CLEAN",
                "headRepositoryOwner": {"login": repository.split('/').next()}, "checks": [],
            }));
        }
        let node = nodes.iter_mut().find(|node| node["number"] == number).unwrap();
        overlay(node, fields);
        node.clone()
    }

    pub fn answer(&mut self, document: &Document) -> Value {
        let data = self.select(document, &json!({}), &document.operation, &[]);
        match std::mem::take(&mut self.errors) {
            errors if errors.is_empty() => json!({"data": data}),
            errors => json!({"data": data, "errors": errors}),
        }
    }

    fn select(&mut self, document: &Document, node: &Value, wanted: &[Selection], path: &[&str]) -> Value {
        if let Some(nodes) = node.as_array() {
            return nodes.iter().map(|node| self.select(document, node, wanted, path)).collect();
        } else if wanted.is_empty() || node.is_null() {
            return node.clone();
        }
        let mut selected = Value::Object(Map::new());
        for selection in wanted {
            let part = match selection {
                Selection::Spread(name) => {
                    self.select(document, node, std::slice::from_ref(&document.fragments[name]), path)
                }
                Selection::OnType(kind, _) if node.get("__typename").is_some_and(|own| own != kind) => {
                    continue;
                }
                Selection::OnType(_, inner) => self.select(document, node, inner, path),
                Selection::Field { key, name, arguments, inner } => {
                    let path = [path, &[key]].concat();
                    let value = self.resolve(node, name, arguments).unwrap_or_else(|(kind, message)| {
                        self.errors.push(json!({"type": kind, "path": path, "message": message}));
                        Value::Null
                    });
                    json!({key: self.select(document, &value, inner, &path)})
                }
            };
            overlay(&mut selected, part);
        }
        selected
    }

    fn resolve(
        &mut self,
        node: &Value,
        name: &str,
        arguments: &Value,
    ) -> Result<Value, (&'static str, String)> {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let numbered = |lists: &[&str]| {
            let mut nodes = lists.iter().flat_map(|list| node[list].as_array().unwrap());
            let found = nodes.find(|one| one["number"] == arguments["number"]).cloned();
            found.ok_or(("NOT_FOUND", format!("Could not resolve the number {}.", arguments["number"])))
        };
        Ok(match name {
            "viewer" => json!({"login": "me"}),
            "rateLimit" => json!({"cost": 1, "remaining": 4000, "resetAt": LONG_AGO}),
            "repository" if !arguments.is_null() => {
                let name = format!("{}/{}", text(&arguments["owner"]), text(&arguments["name"]));
                let missing = format!("Could not resolve to a Repository with the name '{name}'.");
                self.repositories.get(&name).cloned().ok_or(("NOT_FOUND", missing))?
            }
            "issue" if !arguments.is_null() => numbered(&["issues"])?,
            "pullRequest" if !arguments.is_null() => numbered(&["pullRequests"])?,
            "issueOrPullRequest" => numbered(&["issues", "pullRequests"])?,
            "commits" => {
                json!({"nodes": [{"commit": {"oid": node["headRefOid"], "checks": node["checks"]}}]})
            }
            "statusCheckRollup" if node["checks"] != json!([]) => json!({"contexts": node["checks"]}),
            "createPullRequest" => {
                let (input, repository) = (&arguments["input"], text(&arguments["input"]["repositoryId"]));
                let count =
                    |list: &str| self.repositories[&repository][list].as_array().unwrap().len() as u64;
                let number = 101 + count("pullRequests");
                let fields = json!({"headRefName": input["headRefName"], "title": input["title"]});
                json!({"pullRequest": self.set(&repository, "pullRequests", number, fields)})
            }
            "mergePullRequest" | "enablePullRequestAutoMerge" => self.merge(&arguments["input"])?,
            _ if arguments.get("first").or(arguments.get("last")).is_some() => page(&node[name], arguments)?,
            _ => node[name].clone(),
        })
    }

    fn merge(&mut self, input: &Value) -> Result<Value, (&'static str, String)> {
        let (repository, number) = input["pullRequestId"].as_str().unwrap().split_once('#').unwrap();
        let (number, changes) = (number.parse().unwrap(), self.before_merge.take().unwrap_or(json!({})));
        let pull = self.set(repository, "pullRequests", number, changes);
        if input.get("expectedHeadOid").is_some_and(|head| *head != pull["headRefOid"]) {
            return Err(("UNPROCESSABLE", "Head branch was modified.".to_owned()));
        }
        let changes = match pull["isMergeQueueEnabled"] == true {
            true => json!({"isInMergeQueue": true}),
            false => json!({"state": "MERGED", "closedAt": chrono::Utc::now()}),
        };
        self.set(repository, "pullRequests", number, changes);
        self.merges.push(input.clone());
        Ok(json!({}))
    }
}

fn page(nodes: &Value, arguments: &Value) -> Result<Value, (&'static str, String)> {
    let passes = |node: &&Value| {
        let is_state = |states: &Value| match states.as_array() {
            Some(states) => states.contains(&node["state"]),
            None => states.is_null() || *states == node["state"],
        };
        is_state(&arguments["states"])
            && (arguments["headRefName"].is_null() || arguments["headRefName"] == node["headRefName"])
    };
    let mut nodes: Vec<&Value> = nodes.as_array().into_iter().flatten().filter(passes).collect();
    if arguments["orderBy"]["direction"] == "DESC" {
        nodes.sort_by_key(|node| std::cmp::Reverse(node["number"].as_u64()));
    }
    let size = arguments["first"].as_u64().or(arguments["last"].as_u64()).unwrap();
    if size > PAGE_LIMIT {
        return Err(("EXCESSIVE_PAGINATION", format!("A page has at most {PAGE_LIMIT} nodes.")));
    }
    let start = match arguments["after"].as_str() {
        Some(cursor) => cursor.parse().unwrap(),
        None if arguments["last"].is_u64() => nodes.len().saturating_sub(size as usize),
        None => 0,
    };
    let end = nodes.len().min(start + size as usize);
    let page_info = json!({"hasNextPage": end < nodes.len(), "endCursor": end.to_string()});
    Ok(json!({"totalCount": nodes.len(), "pageInfo": page_info, "nodes": nodes[start..end]}))
}
