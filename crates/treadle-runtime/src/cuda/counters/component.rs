//! Shares a request out among sources and GPUs. An event's name may end with `:device=N`.

use treadle_counters::{Component, Error, Event, Kind, Listing, Reading, Request, Session};

use super::{Failure, Gpu, Meter, Source, Vendor};

pub(super) struct Sources {
    pub(super) name: &'static str,
    pub(super) vendor: Vendor,
    pub(super) sources: &'static [&'static dyn Source],
}

impl Component for Sources {
    fn name(&self) -> &'static str {
        self.name
    }

    /// Those of the first GPU, since opening one takes much of its memory.
    fn list(&self) -> Result<Vec<Listing>, Error> {
        self.sources.iter().for_each(|source| source.prepare());
        let gpu = Gpu::find(self.vendor, 0).map_err(|error| named(error.into(), self.name))?;
        let mut listings = Vec::new();
        for source in self.sources {
            match source.events(gpu) {
                Ok(events) => listings.extend(events.into_iter().map(|event| {
                    let tried = source.open(gpu, &[&event.name]).and_then(|(_, mut meter)| meter.close());
                    Listing { event, reason: tried.err().map(reason) }
                })),
                Err(failure) => listings.push(Listing {
                    event: Event::new("*", "", "", Kind::Total),
                    reason: Some(reason(failure)),
                }),
            }
        }
        Ok(listings)
    }

    fn check(&self, request: Request) -> Result<Vec<Event>, Error> {
        let (events, mut meters) = self.open(request.names)?;
        meters.close().map(|()| events)
    }

    fn start(&self, request: Request) -> Result<Box<dyn Session>, Error> {
        Ok(Box::new(self.open(request.names)?.1))
    }
}

/// The events of a request that one source counts on one GPU.
struct Share<'a> {
    source: usize,
    device: usize,
    /// With no device, so two events may be one name here.
    names: Vec<&'a str>,
    /// For each event, its index in the request and in `names`.
    places: Vec<(usize, usize)>,
}

impl Sources {
    fn open(&self, names: &[String]) -> Result<(Vec<Event>, Meters), Error> {
        let shares = self.share_out(names)?;
        shares.iter().for_each(|share| self.sources[share.source].prepare());
        let mut events: Vec<_> = names.iter().map(|name| Event::new(name, "", "", Kind::Total)).collect();
        let mut meters = Meters(Vec::new());
        for Share { source, device, names: bare, places } in shares {
            let in_full = |only: Option<&str>| {
                let chosen = places.iter().filter(|&&(_, own)| only.is_none_or(|only| bare[own] == only));
                let names = chosen.map(|&(place, _)| format!("{}:{}", self.name, names[place]));
                names.collect::<Vec<_>>().join(", ")
            };
            let (described, meter) = (Gpu::find(self.vendor, device).map_err(Failure::from))
                .and_then(|gpu| self.sources[source].open(gpu, &bare))
                .map_err(|failure| match failure {
                    Failure::Unknown(name) => Error::UnknownEvent(in_full(Some(&name))),
                    other => named(other, &in_full(None)),
                })?;
            for &(place, own) in &places {
                events[place] = Event { name: names[place].clone(), ..described[own].clone() };
            }
            meters.0.push(Running { meter, what: in_full(None), places });
        }
        Ok((events, meters))
    }

    fn share_out<'a>(&self, names: &'a [String]) -> Result<Vec<Share<'a>>, Error> {
        let mut shares = Vec::<Share>::new();
        for (place, whole) in names.iter().enumerate() {
            let unknown = || Error::UnknownEvent(format!("{}:{whole}", self.name));
            let (name, device) = whole.rsplit_once(":device=").unwrap_or((whole, "0"));
            let device = device.parse().map_err(|_| unknown())?;
            let source = self.sources.iter().position(|source| source.owns(name)).ok_or_else(unknown)?;
            let index = shares.iter().position(|share| (share.source, share.device) == (source, device));
            let index = index.unwrap_or_else(|| {
                shares.push(Share { source, device, names: Vec::new(), places: Vec::new() });
                shares.len() - 1
            });
            let share = &mut shares[index];
            let own = share.names.iter().position(|known| *known == name).unwrap_or_else(|| {
                share.names.push(name);
                share.names.len() - 1
            });
            share.places.push((place, own));
        }
        Ok(shares)
    }
}

struct Meters(Vec<Running>);

struct Running {
    meter: Box<dyn Meter>,
    what: String,
    places: Vec<(usize, usize)>,
}

impl Meters {
    /// Dropping closes those that come after a failure.
    fn close(&mut self) -> Result<(), Error> {
        self.0.iter_mut().try_for_each(|it| it.meter.close().map_err(|failure| named(failure, &it.what)))
    }
}

impl Session for Meters {
    fn read(&mut self, readings: &mut [Reading]) -> Result<(), Error> {
        for Running { meter, what, places } in &mut self.0 {
            let read = meter.read().map_err(|failure| named(failure, what))?;
            places.iter().for_each(|&(place, own)| readings[place] = read[own]);
        }
        Ok(())
    }

    fn stop(mut self: Box<Self>, readings: &mut [Reading]) -> Result<(), Error> {
        self.read(readings)?;
        self.close()
    }
}

fn named(failure: Failure, what: &str) -> Error {
    match failure {
        Failure::Unknown(_) => Error::UnknownEvent(what.into()),
        Failure::Unavailable(reason) => Error::Unavailable { what: what.into(), reason },
        Failure::Conflict(reason) => Error::Conflict(format!("cannot count {what}: {reason}")),
        Failure::Call { call, code, words } => Error::Call { call, code: code.into(), words },
    }
}

fn reason(failure: Failure) -> String {
    match failure {
        Failure::Unknown(_) => "this GPU does not have it".into(),
        Failure::Unavailable(reason) | Failure::Conflict(reason) => reason,
        call @ Failure::Call { .. } => named(call, "").to_string(),
    }
}
