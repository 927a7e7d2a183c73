-- A parcel tariff as a big table: 48 countries with zone, VAT and weight limit, four services and eight kinds of goods.
system ParcelTariff { suspended : Set(Country)  takings : Integer = 0 }
enum Country {
  AT, BE, BG, HR, CY, CZ, DK, EE, FI, FR, DE, GR, HU, IE, IT, LV,
  LT, LU, MT, NL, PL, PT, RO, SK, SI, ES, SE, CH, NO, GB, ISL, TR,
  UA, US, CA, MX, BR, AR, CL, JP, KR, CN, IND, SG, AU, NZ, ZA, EG
}
enum Service { economy, standard, express, overnight }
enum Goods { documents, clothes, books, electronics, batteries, food, alcohol, medicine }
enum Reason { suspended, tooHeavy, noSuchService, prohibited }
type Row = Tuple(zone : Integer, vat : Integer, maxKg : Integer)
const Table : Map(Country, Row) = Map{
  Country::AT <- Tuple{zone = 1, vat = 20, maxKg = 31}, Country::BE <- Tuple{zone = 1, vat = 21, maxKg = 31},
  Country::BG <- Tuple{zone = 2, vat = 20, maxKg = 25}, Country::HR <- Tuple{zone = 2, vat = 25, maxKg = 25},
  Country::CY <- Tuple{zone = 2, vat = 19, maxKg = 25}, Country::CZ <- Tuple{zone = 1, vat = 21, maxKg = 31},
  Country::DK <- Tuple{zone = 1, vat = 25, maxKg = 31}, Country::EE <- Tuple{zone = 2, vat = 22, maxKg = 25},
  Country::FI <- Tuple{zone = 2, vat = 25, maxKg = 25}, Country::FR <- Tuple{zone = 1, vat = 20, maxKg = 31},
  Country::DE <- Tuple{zone = 0, vat = 19, maxKg = 31}, Country::GR <- Tuple{zone = 2, vat = 24, maxKg = 25},
  Country::HU <- Tuple{zone = 2, vat = 27, maxKg = 25}, Country::IE <- Tuple{zone = 2, vat = 23, maxKg = 25},
  Country::IT <- Tuple{zone = 1, vat = 22, maxKg = 31}, Country::LV <- Tuple{zone = 2, vat = 21, maxKg = 25},
  Country::LT <- Tuple{zone = 2, vat = 21, maxKg = 25}, Country::LU <- Tuple{zone = 1, vat = 17, maxKg = 31},
  Country::MT <- Tuple{zone = 2, vat = 18, maxKg = 25}, Country::NL <- Tuple{zone = 1, vat = 21, maxKg = 31},
  Country::PL <- Tuple{zone = 1, vat = 23, maxKg = 31}, Country::PT <- Tuple{zone = 2, vat = 23, maxKg = 25},
  Country::RO <- Tuple{zone = 2, vat = 19, maxKg = 25}, Country::SK <- Tuple{zone = 2, vat = 20, maxKg = 25},
  Country::SI <- Tuple{zone = 2, vat = 22, maxKg = 25}, Country::ES <- Tuple{zone = 2, vat = 21, maxKg = 25},
  Country::SE <- Tuple{zone = 2, vat = 25, maxKg = 25}, Country::CH <- Tuple{zone = 3, vat = 0, maxKg = 20},
  Country::NO <- Tuple{zone = 3, vat = 0, maxKg = 20}, Country::GB <- Tuple{zone = 3, vat = 0, maxKg = 20},
  Country::ISL <- Tuple{zone = 3, vat = 0, maxKg = 20}, Country::TR <- Tuple{zone = 3, vat = 0, maxKg = 20},
  Country::UA <- Tuple{zone = 3, vat = 0, maxKg = 20}, Country::US <- Tuple{zone = 4, vat = 0, maxKg = 20},
  Country::CA <- Tuple{zone = 4, vat = 0, maxKg = 20}, Country::MX <- Tuple{zone = 4, vat = 0, maxKg = 20},
  Country::BR <- Tuple{zone = 5, vat = 0, maxKg = 10}, Country::AR <- Tuple{zone = 5, vat = 0, maxKg = 10},
  Country::CL <- Tuple{zone = 5, vat = 0, maxKg = 10}, Country::JP <- Tuple{zone = 4, vat = 0, maxKg = 20},
  Country::KR <- Tuple{zone = 4, vat = 0, maxKg = 20}, Country::CN <- Tuple{zone = 5, vat = 0, maxKg = 10},
  Country::IND <- Tuple{zone = 5, vat = 0, maxKg = 10}, Country::SG <- Tuple{zone = 4, vat = 0, maxKg = 20},
  Country::AU <- Tuple{zone = 5, vat = 0, maxKg = 10}, Country::NZ <- Tuple{zone = 5, vat = 0, maxKg = 10},
  Country::ZA <- Tuple{zone = 5, vat = 0, maxKg = 10}, Country::EG <- Tuple{zone = 5, vat = 0, maxKg = 10}
}
const ZoneCents : Sequence(Integer) = Sequence{490, 990, 1390, 1990, 2990, 3790}
const Percent : Map(Service, Integer) =
  Map{Service::economy <- 80, Service::standard <- 100, Service::express <- 160, Service::overnight <- 250}
message refused(reason : Reason)
message label(cents : Integer, customsForm : Boolean)

def offered(s : Service, zone : Integer) : Boolean =
  if s = Service::overnight then zone <= 1 elsif s = Service::economy then zone <= 3 else true endif
def banned(g : Goods, c : Country, s : Service) : Boolean =
  if g = Goods::alcohol then Set{Country::US, Country::NO, Country::EG, Country::IND, Country::SE}->includes(c)
  elsif g = Goods::food then Set{Country::AU, Country::NZ, Country::CL, Country::JP}->includes(c)
  elsif g = Goods::batteries then s = Service::express or s = Service::overnight
  elsif g = Goods::medicine then c <> Country::DE
  else false endif
def price(c : Country, s : Service, kg : Integer) : Integer =
  let row = Table->at(c) in
    ((ZoneCents->at(row.zone + 1) + 60 * (kg - 1)) * Percent->at(s) * (100 + row.vat)) div 10000

operation ship(country : Country, service : Service, goods : Goods, kg : 1..40) {
  aliases: row = Table->at(country), cents = price(country, service, kg)
  post:
    if suspended->includes(country) then ^refused(Reason::suspended)
    elsif kg > row.maxKg then ^refused(Reason::tooHeavy)
    elsif not offered(service, row.zone) then ^refused(Reason::noSuchService)
    elsif banned(goods, country, service) then ^refused(Reason::prohibited)
    else takings += cents and ^label(cents, row.zone >= 3 and goods <> Goods::documents)
    endif
}
operation suspend(country : Country) {
  pre: country <> Country::DE and suspended->excludes(country)
  post: suspended->includes(country)
}
operation resume(country : Country) { pre: suspended->includes(country)  post: suspended->excludes(country) }
query zoneOf(country : Country) : Integer = Table->at(country).zone
query total : Integer = takings
