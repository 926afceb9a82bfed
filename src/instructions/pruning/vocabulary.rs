//! The words by which a heading or a sentence shows what kind of text it is.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use crate::domain::identity::Agent;
use crate::domain::prose::{self, is_among, words};

/// Words that carry no subject.
const FILLERS: &str = "\
    a an the and or of for to in on at by with from into via vs is are be it its this that these those any all \
    each every you your our we as not no how what where which why who should can has have do does s t md \
    de la el los las le les des du et y en para con der die das und fur mit von da dos e com";
/// Words that could be in any heading, so that they neither name a subject nor relate two headings.
const GENERIC: &str = "\
    guide guides guidance reference quick notes note details detailed other others misc additional general common \
    key core basic important information info usage using use example examples section part project repository \
    repo codebase system management support development dev agent agents ai assistant code coding \
    working work instructions new mandatory required optional current based specific best first change changes implementation";
/// A heading of only these and generic words is about rules that hold for all work.
const PRINCIPLES: &str = "\
    principles principle rules rule conventions convention constraints guidelines guideline standards standard \
    style practices policy policies preferences philosophy workflow behavior behaviour communication tone quality \
    requirements expectations etiquette golden hard standing lessons learned reminders values don ts dos orchestration";
/// Rules under such a heading stay, whatever else the heading says.
const STRICT: &str = "\
    never always critical safety security forbidden prohibited ask negotiable negotiables non guardrails boundaries \
    invariants absolute prohibitions";
/// A heading of only these and generic words tells an agent where it is and how to begin.
const ORIENTATION: &str = "\
    overview about purpose introduction intro summary context goal goals commands command build building test \
    testing tests lint linting validation start started getting before tech stack essential documentation docs \
    resources further reading links contents table when defaults output requirement local run running default flow scope";
const INDEXES: &str = "router routing index";
const PROCEDURES: &str = "\
    how steps checklist procedure process workflow workflows runbook release releases releasing deploy deployment \
    deploying publishing adding creating migrating migration upgrading debugging troubleshooting setup install \
    installation contributing review reviews loop";
/// A title that starts with one of these names a task.
const GERUNDS: &str = "\
    adding creating writing running building changing updating removing releasing publishing deploying debugging \
    migrating upgrading using working implementing reviewing editing modifying setting configuring making";
const TRIGGERS: &str = "before after when whenever while if";

/// English for the words that are common in Chinese, Japanese, Korean and Russian headings.
const GLOSSARY: &str = "\
    architecture:架构,架構,アーキテクチャ,아키텍처,архитектур backend:后端,後端,バックエンド,백엔드,бэкенд \
    frontend:前端,フロントエンド,프론트엔드,фронтенд database:数据库,資料庫,データベース,데이터베이스,база \
    data-flow:数据流,データフロー modules:模块,模組,モジュール,모듈,модул directories:目录,目錄,ディレクトリ,디렉토리,директор \
    structure:结构,結構,構成,構造,구조,структур testing:测试,測試,テスト,테스트,тест deployment:部署,デプロイ,배포,деплой,разверт \
    release:发布,發布,リリース,릴리스,релиз build:构建,建置,ビルド,빌드,сборк commands:命令,指令,コマンド,명령,команд \
    config:配置,设置,設定,설정,настройк,конфигур environment:环境变量,環境變數,環境変数,환경,окружен \
    auth:认证,授权,認證,認証,인증,аутентиф,авториз permissions:权限,權限,権限,권한 security:安全,セキュリティ,보안,безопасн \
    routes:路由,ルーティング,라우팅,маршрут containers:容器,コンテナ,컨테이너,контейнер messages:消息,訊息,メッセージ,메시지,сообщен \
    protocol:协议,協議,プロトコル,протокол api:接口 components:组件,元件,コンポーネント,컴포넌트,компонент \
    errors:错误,錯誤,エラー,에러,오류,ошибк logging:日志,日誌,로깅,логир performance:性能,パフォーマンス,성능,производит \
    debugging:调试,排查,デバッグ,디버깅,отладк migration:迁移,遷移,マイグレーション,마이그레이션,миграц \
    dependencies:依赖,依賴,依存,의존,зависим design:设计,設計,설계,дизайн features:功能,機能,기능 users:用户,ユーザー,사용자,пользоват \
    sessions:会话,セッション,세션,сесси tools:工具,ツール,도구,инструмент streaming:流式 execution:执行,実行 behavior:行为 \
    history:历史,履歴,이력,истори review:审查,レビュー,리뷰,ревью commits:提交,コミット,커밋,коммит adding:新增,添加,追加,추가,добавлен \
    steps:步骤,流程,手順,절차,шаги development:开发,開發,開発,개발,разработк project:项目,專案,プロジェクト,프로젝트,проект \
    overview:概述,概览,简介,定位,概要,개요,обзор core:核心 key:关键 common:常用 local:本地 important:重要,중요,важн \
    rules:规则,規則,约束,ルール,制約,규칙,правил,reglas,regras,regeln,regles principles:原则,原則,원칙,принцип,principios \
    conventions:规范,規範,约定,規約,컨벤션,соглашен,convenciones,konventionen never:禁止,금지,запрещ";

static PROHIBITION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i:(^|[:;—–] ?| - )\W*((you|and|but|please|agents?) )?(never|do not|don['’]t|(must|may) (not|never)|always (ask|confirm)|ask (\w+ ){0,3}before|nunca|niemals|jamais|никогда|нельзя)\b|\bnever (force|push|commit|merge|delete|deploy|run|use)\b)|\b(NEVER|DO NOT|MUST NOT)\b|禁止|严禁|不要|不得|绝不|切勿|いけない|しないこと|금지",
    )
});
static HAZARD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\b(push\w*|force|commit|merge|rebase|amend|secrets?|credentials?|passwords?|(api|private) keys?|prod|production|delete|drop|rm|destroy|destructive|reset|bypass|no-verify|sudo|deploy|publish|leak|pii|sensitive|approval|permission|confirmation|by hand)\b|\.env\b|密钥|密码|删除|推送|提交|生产|本番|削除|コミット|삭제|커밋|удал|парол|пуш",
    )
});
static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\b(never|always|must|do not|don['’]t|avoid|prefer|should|nunca|siempre|sempre|niemals|immer|jamais|toujours|никогда|всегда|нельзя)\b|必须|禁止|不要|不得|务必|必ず|しない|반드시|금지",
    )
});
static UNIT_START: LazyLock<Regex> = LazyLock::new(|| pattern(r"^([-*+] |\d+[.)] |[|>#]|$)"));

pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a constant")
}

fn without_accent(c: char) -> char {
    let groups = ["aàáâãäåą", "eèéêëę", "iìíîï", "oòóôõöø", "uùúûü", "cçćč", "nñń", "sśšß", "zźżž", "lł"];
    groups.iter().find(|group| group.contains(c)).and_then(|group| group.chars().next()).unwrap_or(c)
}

/// A title's words in lower-case ASCII, without numbers. Foreign words are translated if the glossary has them.
pub fn english_words(title: &str) -> Vec<String> {
    let mut text: String = title.to_lowercase().chars().map(without_accent).collect();
    for (english, foreign) in GLOSSARY.split(' ').filter_map(|entry| entry.split_once(':')) {
        for word in foreign.split(',') {
            if text.contains(word) {
                text = text.replace(word, &format!(" {english} "));
            }
        }
    }
    let ascii = text.replace(|c: char| !c.is_ascii(), " ");
    words(&ascii).filter(|word| word.contains(char::is_alphabetic) && !is_among(FILLERS, word)).collect()
}

/// Whether the word can tell one heading's subject from another's.
pub fn is_subject(word: &str) -> bool {
    word.len() > 1 && !is_generic(word) && ![PRINCIPLES, TRIGGERS].iter().any(|list| is_among(list, word))
}

pub fn is_generic(word: &str) -> bool {
    is_among(GENERIC, word) || Agent::profiles().any(|agent| agent.name == word)
}

/// What a heading says about the text below it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Heading {
    Principles,
    /// Rules on a subject, under a word such as "never" or "security".
    Strict,
    Orientation,
    Procedure,
    /// Rules on a subject.
    Guidelines,
    Subject,
}

impl Heading {
    pub fn of(title: &str) -> Self {
        let words = english_words(&without_asides(title));
        let has = |list: &str| words.iter().any(|word| is_among(list, word));
        let has_only = |lists: &[&str]| {
            words.iter().all(|word| is_generic(word) || lists.iter().any(|list| is_among(list, word)))
        };
        let lower = title.to_lowercase();
        let is_index = has(INDEXES) && (lower.contains("task") || has_only(&[INDEXES, ORIENTATION]));
        let is_workflow = words.iter().filter(|word| is_among(PRINCIPLES, word)).eq(["workflow"]);
        match () {
            () if lower.starts_with("do not") || lower.contains("not to do") => Self::Principles,
            () if (has(PRINCIPLES) || has(STRICT)) && has_only(&[PRINCIPLES, STRICT]) && !is_workflow => {
                Self::Principles
            }
            () if has(
                "never always critical safety security forbidden prohibitions guardrails guards invariants",
            ) || title.contains(['⚠', '🚨']) =>
            {
                Self::Strict
            }
            () if is_index || (has(ORIENTATION) && has_only(&[ORIENTATION])) => Self::Orientation,
            () if has("example examples") => Self::Subject,
            () if has(PROCEDURES) || occasion(&without_asides(title)).is_some() => Self::Procedure,
            () if has(PRINCIPLES) || has("pitfalls gotchas mistakes terminology") || is_mandatory(title) => {
                Self::Guidelines
            }
            () => Self::Subject,
        }
    }
}

/// Whether the title says when it applies, as in "Before a release".
pub fn is_trigger(title: &str) -> bool {
    title.split(' ').next().is_some_and(|first| is_among(TRIGGERS, &first.to_lowercase()))
}

/// Says when a title applies, if it names a moment or a task.
pub fn occasion(title: &str) -> Option<String> {
    let (first, rest) = title.split_once(' ')?;
    let first = first.to_lowercase();
    match rest.strip_prefix("to ").or(rest.strip_prefix("To ")) {
        Some(task) if first == "how" => Some(format!("when you need to {task}")),
        Some(_) => None,
        None if is_trigger(title) => Some(format!("{first} {rest}")),
        None => is_among(GERUNDS, &first).then(|| format!("when {first} {rest}")),
    }
}

pub fn is_mandatory(title: &str) -> bool {
    words(title).any(|word| is_among("must mandatory required", &word))
}

/// Whether a title is a whole statement, and so a poor name for a subject.
pub fn is_statement(title: &str) -> bool {
    without_asides(title).split(' ').count() > 6 && !is_trigger(title)
}

/// Whether the writer stressed the sentence with capitals.
pub fn is_stressed(sentence: &str) -> bool {
    ["ALWAYS", "NEVER", "MUST", "CRITICAL", "IMPORTANT", "MANDATORY"]
        .iter()
        .any(|word| sentence.contains(word))
}

/// Removes a title's number, and what it has in brackets.
pub fn without_asides(title: &str) -> String {
    static ASIDE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^[^\w`.*/@\x22]+|^(\d+[.)])+\d*[a-z]? *|\s+\([^)]*\)?|（[^）]*）?"));
    ASIDE.replace_all(title, "").trim_end_matches([':', '.', '?', ' ']).to_owned()
}

/// The sentences of a text outside its fenced code, without list markers and bold.
pub fn sentences(text: &str) -> Vec<String> {
    let (mut joined, mut is_code) = (String::new(), false);
    for line in text.lines().map(str::trim) {
        let is_fence = prose::is_fence(line);
        is_code ^= is_fence;
        if !is_code && !is_fence {
            let marker = UNIT_START.find(line);
            joined.push(if marker.is_some() { '\n' } else { ' ' });
            joined.push_str(&line[marker.map_or(0, |marker| marker.end())..]);
        }
    }
    let joined =
        joined.replace("**", "").replace("e.g. ", "e.g.\u{a0}").replace(". ", ".\n").replace('。', "。\n");
    joined.lines().map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned).collect_vec()
}

/// Whether the sentence forbids something that is hard to take back.
pub fn is_safety_rule(sentence: &str) -> bool {
    // The hazard must be close to the prohibition, as a long sentence may only mention it.
    PROHIBITION.find(sentence).is_some_and(|found| {
        let near = sentence.floor_char_boundary(found.start().saturating_sub(if sentence.is_ascii() {
            0
        } else {
            40
        }));
        HAZARD.is_match(&sentence[near..sentence.floor_char_boundary(found.end() + 80)])
    })
}

pub fn is_directive(sentence: &str) -> bool {
    DIRECTIVE.is_match(sentence)
}
