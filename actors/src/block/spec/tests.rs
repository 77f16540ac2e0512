use serde_json::json;

use super::*;

fn parse(meta: Value) -> Result<Spec, String> {
    let claude = serde_json::from_value(json!({"controller": "persistent", "command": "claude"})).unwrap();
    let settings = Settings {
        providers: BTreeMap::from([("claude".to_owned(), claude)]),
        shell_options: vec!["-l".to_owned()],
        limits: TimeLimits { idle: Duration::from_secs(60), ..TimeLimits::default() },
        ..Settings::default()
    };
    Spec::parse(meta.as_object().unwrap(), &settings).map_err(|error| error.to_string())
}

#[test]
fn a_value_of_the_wrong_type_names_its_key() {
    let keys = "controller connection url cmd cmd:args cmd:cwd cmd:env cmd:shell cmd:jwt cmd:runonstart cmd:runonce \
        cmd:clearonstart cmd:closeonexit cmd:closeonexitforce cmd:closeonexitdelay cmd:initscript cmd:initscript.bash \
        cmd:initscript.zsh cmd:initscript.fish cmd:initscript.pwsh term:localshellpath term:localshellopts \
        term:shellsubblockid term:agentmaxruntimehours term:agentidletimeoutmins agent:provider agent:model \
        agent:sessionid agent:permissions";
    for key in keys.split(' ') {
        let mut meta = json!({"controller": "persistent"});
        meta[key] = json!([1]);
        assert!(parse(meta).unwrap_err().contains(&format!("{key:?}")), "{key}");
    }
}

#[test]
fn a_value_that_would_run_the_wrong_thing_is_refused() {
    let bad = [
        ("connection", json!("-V")),
        ("url", json!("javascript://%0aalert(1)")),
        ("cmd:closeonexitdelay", json!(-1)),
    ];
    for (key, value) in bad {
        assert!(parse(json!({"controller": "shell", key: value})).unwrap_err().contains(key));
    }
}

#[test]
fn an_environment_is_an_object_or_a_string_of_one_and_its_values_stay_out_of_errors() {
    let expected = BTreeMap::from([("A".to_owned(), Some("1".to_owned())), ("B".to_owned(), None)]);
    for env in [json!({"A": "1", "B": null}), json!(r#"{"A": "1", "B": null}"#)] {
        assert_eq!(parse(json!({"controller": "shell", "cmd:env": env})).unwrap().env, expected);
    }
    for env in [json!({"A": 7654321}), json!("A=7654321"), json!(["7654321"]), json!({"A=7654321": ""})] {
        let error = parse(json!({"controller": "shell", "cmd:env": env})).unwrap_err();
        assert!(error.contains("cmd:env") && !error.contains("7654321"), "{error}");
    }
}

#[test]
fn a_provider_and_a_controller_each_imply_the_other() {
    assert_eq!(parse(json!({"agent:provider": "claude"})), parse(json!({"controller": "persistent"})));
    assert!(parse(json!({"agent:provider": "clod"})).unwrap_err().ends_with("has claude"));
    assert!(parse(json!({})).unwrap_err().contains("controller"));
}

#[test]
fn a_blocks_own_value_overrides_the_configs_even_when_it_is_empty() {
    assert_eq!(parse(json!({"controller": "shell"})).unwrap().shell_options, ["-l"]);
    assert!(
        parse(json!({"controller": "shell", "term:localshellopts": []})).unwrap().shell_options.is_empty()
    );
    let idle = |meta: Value| parse(meta).unwrap().limits.idle.as_secs();
    assert_eq!(idle(json!({"controller": "persistent"})), 60);
    assert_eq!(idle(json!({"controller": "persistent", "term:agentidletimeoutmins": 0})), 0);
    assert_eq!(idle(json!({"controller": "shell"})), 0);
}
