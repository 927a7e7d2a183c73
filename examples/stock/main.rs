//! Keeps count of the items in a storeroom, in the file `stock.json` of the current folder.
//! `specs/stock.spec` says what it must do.
//!
//! `STOCK_FAULT` switches on a bug for the tests to find: `keeps-sold-out` or `aborts-when-full`.

use std::collections::BTreeMap;
use std::error::Error;
use std::process::ExitCode;

const FILE: &str = "stock.json";
const USAGE: &str =
    "usage: stock init CAPACITY | add -- ITEM N | take -- ITEM N | count -- ITEM | list";

type Items = BTreeMap<String, u64>;
type Outcome<T> = Result<T, Box<dyn Error>>;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
    run(&arguments).unwrap_or_else(|error| {
        eprintln!("stock: {error}");
        ExitCode::from(2)
    })
}

fn run(arguments: &[&str]) -> Outcome<ExitCode> {
    if let ["init", capacity] = arguments {
        return save(capacity.parse()?, &Items::new());
    }
    let (capacity, mut items): (u64, Items) = serde_json::from_slice(&std::fs::read(FILE)?)?;
    let held = |item: &str| items.get(item).copied().unwrap_or(0);
    match *arguments {
        ["add", "--", item, count] => {
            let count: u64 = count.parse()?;
            if count > capacity - items.values().sum::<u64>() {
                if has_fault("aborts-when-full") {
                    std::process::abort();
                }
                return refuse("there is no room");
            }
            items.insert(item.to_owned(), held(item) + count);
        }
        ["take", "--", item, count] => {
            let Some(left) = held(item).checked_sub(count.parse()?) else {
                return refuse("there are not so many");
            };
            println!("{left} left");
            items.insert(item.to_owned(), left);
            if left == 0 {
                println!("sold out");
                items.retain(|_, count| *count > 0 || has_fault("keeps-sold-out"));
            }
        }
        ["count", "--", item] => println!("{}", held(item)),
        ["list"] => println!("{}", serde_json::to_string(&items)?),
        _ => return Err(USAGE.into()),
    }
    save(capacity, &items)
}

fn save(capacity: u64, items: &Items) -> Outcome<ExitCode> {
    std::fs::write(FILE, serde_json::to_vec(&(capacity, items))?)?;
    Ok(ExitCode::SUCCESS)
}

fn refuse(why: &str) -> Outcome<ExitCode> {
    eprintln!("stock: {why}");
    Ok(ExitCode::FAILURE)
}

fn has_fault(name: &str) -> bool {
    std::env::var("STOCK_FAULT").is_ok_and(|fault| fault == name)
}
