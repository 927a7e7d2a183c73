//! The system of `picks.spec`, as its own driver.

use std::hash::{BuildHasher, RandomState};

use super::interface::*;

struct System {
    code: String,
    number: i64,
    share: f64,
    colour: Colour,
    heads: i64,
}

pub fn start() -> impl Driver {
    System { code: "none-0".to_owned(), number: 0, share: 0.0, colour: Colour::Red, heads: 0 }
}

fn between(least: i64, most: i64) -> i64 {
    least + (RandomState::new().hash_one(()) >> 1) as i64 % (most - least + 1)
}

fn one_of<T: Copy>(all: &[T]) -> T {
    all[between(1, all.len() as i64) as usize - 1]
}

impl Driver for System {
    fn new_code(&mut self) -> Answer<String> {
        let letters: String = (0..between(2, 4)).map(|_| one_of(&['a', 'c', 'é'])).collect();
        self.code = format!("{letters}-{:02}", between(0, 120));
        Ok(Reply::returning(self.code.clone()))
    }

    fn draw(&mut self) -> Answer<Draw> {
        let (number, lucky) = (between(-9, 9), one_of(&[false, true]));
        let colour = one_of(&[Colour::Red, Colour::Green, Colour::DeepBlue]);
        (self.number, self.colour) = (number, colour);
        Ok(Reply::returning(Draw { number, colour, lucky }))
    }

    fn split(&mut self) -> Answer<Real> {
        self.share = between(0, 7) as f64 / 7.0;
        Ok(Reply::returning(Real(self.share)))
    }

    fn maybe(&mut self) -> Answer<Option<i64>> {
        let picked = one_of(&[None, Some(between(-9, 9))]);
        self.number = picked.unwrap_or(self.number);
        Ok(Reply::returning(picked))
    }

    fn pair(&mut self) -> Answer<Vec<i64>> {
        let (a, b) = (between(-9, 0), between(1, 9));
        self.number = b - a;
        Ok(Reply::returning(vec![a, b]))
    }

    fn some(&mut self) -> Answer<Unordered<i64>> {
        let (a, b) = (between(-9, 0), between(1, 9));
        self.number = a * b;
        Ok(Reply::returning(one_of(&[[a, b], [b, a]]).into_iter().collect()))
    }

    fn table(&mut self) -> Answer<Unordered<(String, i64)>> {
        self.number = between(-9, 9);
        Ok(Reply::returning(Unordered(vec![("only".to_owned(), self.number)])))
    }

    fn deal(&mut self, _: Actor) -> Answer {
        let cards = [between(-9, 9), 0, between(-9, 9)];
        self.number = cards[0] - cards[2];
        let [a, none, b] = cards.map(|card| Message::Dealt { card });
        let reply = Reply::new().send(Actor::Left, a).emit(Message::Log);
        Ok(reply.send(Actor::Right, none).send(Actor::Right, b))
    }

    fn toss(&mut self) -> Answer {
        let is_head = one_of(&[false, true]);
        self.heads += i64::from(is_head);
        let side = if is_head { Message::Head { colour: self.colour } } else { Message::Tail };
        Ok(Reply::new().emit(side))
    }

    fn numbers(&mut self) -> Answer<Vec<i64>> {
        let n = self.number;
        Ok(Reply::returning(vec![n * n - 3, n / 2, 7 / (n * n + 1), n % 3, n.abs(), self.heads]))
    }

    fn reals(&mut self) -> Answer<RealsResult> {
        let part = Real((self.share + self.number as f64) / (self.share + 1.0));
        Ok(Reply::returning(RealsResult { part, quarter: self.number.div_euclid(4) }))
    }

    fn texts(&mut self) -> Answer<Vec<String>> {
        let middle = self.code.chars().skip(1).take(2).collect();
        Ok(Reply::returning(vec![self.code.to_uppercase() + "\"", middle, self.number.to_string()]))
    }

    fn facts(&mut self) -> Answer<FactsResult> {
        let (code, colour) = (self.code.as_str(), self.colour);
        let (letters, digits) = code.split_once('-').unwrap();
        let (dash, serial) =
            (letters.chars().count() as i64 + 1, digits.parse::<i64>().unwrap() % 10);
        let early = code < "c" || code.starts_with('é') && !code.ends_with('7');
        Ok(Reply::returning(FactsResult { dash, serial, early, colour }))
    }

    fn knows(&mut self, given: &str, n: i64, c: Colour) -> Answer<bool> {
        Ok(Reply::returning(given == self.code && n == self.number + 1 && c == self.colour))
    }
}
