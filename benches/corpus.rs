//! Times the default suite of each spec in `benches/corpus`, and of specs at two sizes, one ten times
//! the other. Arguments are seeds.

mod support;

use std::fmt::Write;
use std::io;

use serde_json::Value as Json;

const CORPUS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/corpus");
const CLASSES: usize = 10;
const OBJECTS: usize = 1_000;

struct Row {
    seconds: f64,
    unreached_share: f64,
}

fn main() -> io::Result<()> {
    let mut seeds = Vec::from_iter(std::env::args().skip(1).filter(|word| !word.starts_with('-')));
    if seeds.is_empty() {
        seeds.push("0".to_owned());
    }
    let mut files = std::fs::read_dir(CORPUS)?.collect::<io::Result<Vec<_>>>()?;
    files.sort_by_key(|file| file.file_name());
    println!("{:32}   steps   goals unreached seconds peak MB", "");
    for seed in &seeds {
        let mut rows = Vec::new();
        for file in &files {
            let spec = std::fs::read_to_string(file.path())?;
            rows.push(measure(&file.file_name().to_string_lossy(), &spec, seed)?);
        }
        rows.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        let median = rows[rows.len() / 2].seconds;
        let share = rows.iter().map(|row| row.unreached_share).sum::<f64>() / rows.len() as f64;
        println!("seed {seed}: median {median:.1} s, {:.1}% unreached\n", 100.0 * share);
    }
    for times in [1, 10] {
        let [states, fields, limit, operations] = [20, 10, 100, 10].map(|size| size * times);
        measure(&format!("a ring of {states} states"), &ring(states), "0")?;
        measure(&format!("a record of {fields} fields"), &record(fields), "0")?;
        measure(&format!("a queue of {limit} places"), &queue(limit), "0")?;
        measure(&format!("{} operations", 10 + operations), &plant(10 + operations), "0")?;
    }
    Ok(())
}

fn measure(title: &str, spec: &str, seed: &str) -> io::Result<Row> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("all.spec"), spec)?;
    let (seconds, peak) = support::cost_to_generate(folder.path(), &["--seed", seed], 0)?;
    let text = std::fs::read_to_string(folder.path().join("0/all.json"))?;
    let suite: Json = serde_json::from_str(&text)?;
    let goals = suite["goals"].as_array().map_or(&[][..], Vec::as_slice);
    let unreached = goals.iter().filter(|goal| goal["status"] == "unreached").count();
    let (steps, goals) = (text.matches("\"op\":").count(), goals.len());
    println!("{title:32} {steps:7} {goals:7} {unreached:9} {seconds:7.1} {peak:7.0}");
    Ok(Row { seconds, unreached_share: unreached as f64 / goals as f64 })
}

fn ring(states: usize) -> String {
    let mut chart = String::new();
    for state in 0..states {
        let next = (state + 1) % states;
        _ = writeln!(
            chart,
            "state S{state} {{ on next -> S{next} / ^at({next})  on reset -> S0 }}"
        );
    }
    format!(
        "system Dial {{}} operation next operation reset message at(n : Integer)
        statechart Ring {{ {chart} }}"
    )
}

fn record(fields: usize) -> String {
    let (mut attributes, mut operations) = (String::new(), String::new());
    for field in 0..fields {
        _ = writeln!(attributes, "f{field} : Integer = 0");
        _ = writeln!(
            operations,
            "operation set{field}(v : Integer) {{ pre: v >= 0  post: f{field} = v }}
            query get{field} : Integer = f{field}"
        );
    }
    format!("system Record {{ {attributes} }} {operations}")
}

fn queue(places: usize) -> String {
    format!(
        "system Queue {{ items : Sequence(Integer) }}
        operation put(n : Integer) {{ pre: items->size() < {places}  post: items = items@pre->append(n) }}
        operation get : Integer {{
          pre: items->notEmpty()
          post: result = items@pre->first() and items = items@pre->drop(1)
        }}"
    )
}

/// Each class has its objects, a query, and operations that raise, lower or move their levels.
fn plant(operations: usize) -> String {
    let mut spec =
        "system Plant { alarms : Integer = 0 }\nmessage outOfRange(by : Integer)\n".to_owned();
    for class in 0..CLASSES {
        _ = writeln!(spec, "class Tank{class} {{ number : Integer  level : Integer = 50 }}");
        _ = writeln!(
            spec,
            "def tank{class}(n : Integer) : Tank{class} = Tank{class}.allInstances()->any(t | t.number = n)"
        );
    }
    spec += "objects {\n";
    for number in 0..OBJECTS {
        _ = writeln!(spec, "  t{number} : Tank{}(number = {number})", number % CLASSES);
    }
    spec += "}\nquery alarmCount : Integer = alarms\n";
    for index in 0..operations - 1 {
        let (own, next, limit) = (index % CLASSES, (index + 1) % CLASSES, 100 + index);
        let head = format!(
            "(n : Integer, amount : Integer) {{ aliases: t = tank{own}(n), u = tank{next}(n + 1), level = t.level
              pre: t.isDefined() and amount > 0"
        );
        _ = match index / CLASSES {
            0 => writeln!(
                spec,
                "query level{index}(n : Integer) : Integer {{ pre: tank{own}(n).isDefined()  post: result = tank{own}(n).level }}"
            ),
            round if round % 3 == 1 => writeln!(
                spec,
                "operation fill{index}{head}  post: if level + amount > {limit} then ^outOfRange(level + amount - {limit}) else t.level += amount endif }}"
            ),
            round if round % 3 == 2 => writeln!(
                spec,
                "operation drain{index}{head}  post: if amount > level then alarms += 1 else t.level -= amount endif }}"
            ),
            _ => writeln!(
                spec,
                "operation pump{index}{head} and u.isDefined()  post: amount <= level implies (t.level -= amount and u.level += amount) }}"
            ),
        };
    }
    spec
}
