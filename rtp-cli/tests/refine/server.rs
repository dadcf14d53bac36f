//! A chat endpoint on the loopback, which answers as a test tells it to and keeps what it was sent.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

pub enum Reply {
    Says(String),
    Status(u16, String),
    /// Points the client to another URL.
    Redirect(u16, String),
    /// Waits until the client gives up.
    Silence,
}

pub fn says(text: impl ToString) -> Reply {
    Reply::Says(text.to_string())
}

#[derive(Clone)]
pub struct Received {
    pub head: String,
    pub body: Value,
}

impl Received {
    /// The last message.
    pub fn task(&self) -> &str {
        self.body["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap()
    }

    pub fn roles(&self) -> Vec<&str> {
        self.body["messages"].as_array().unwrap().iter().map(|message| message["role"].as_str().unwrap()).collect()
    }
}

pub struct Server {
    url: String,
    received: Arc<Mutex<Vec<Received>>>,
}

impl Server {
    /// `answer` is given each request and its number, from 0.
    pub fn new(answer: impl Fn(&Received, usize) -> Reply + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { url: format!("http://{}/v1", listener.local_addr().unwrap()), received: Arc::default() };
        let received = Arc::clone(&server.received);
        std::thread::spawn(move || {
            for (number, mut stream) in listener.incoming().flatten().enumerate() {
                let Some(request) = read(&stream) else { continue };
                received.lock().unwrap().push(request.clone());
                let (status, body) = match answer(&request, number) {
                    Reply::Says(text) => (200, json!({ "choices": [{ "message": { "content": text } }] }).to_string()),
                    Reply::Status(status, body) => (status, body),
                    Reply::Redirect(status, url) => {
                        let headers = format!("Location: {url}\r\nContent-Length: 0\r\nConnection: close");
                        let _ = write!(stream, "HTTP/1.1 {status} X\r\n{headers}\r\n\r\n");
                        continue;
                    }
                    Reply::Silence => {
                        let _ = stream.read(&mut [0]);
                        continue;
                    }
                };
                let headers = format!("Content-Length: {}\r\nRetry-After: 0\r\nConnection: close", body.len());
                let _ = write!(stream, "HTTP/1.1 {status} X\r\n{headers}\r\n\r\n{body}");
            }
        });
        server
    }

    pub fn flags<'a>(&'a self, mode: &'a str) -> Vec<&'a str> {
        vec!["--mode", mode, "--endpoint", &self.url, "--model", "tiny"]
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn received(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }
}

fn read(stream: &TcpStream) -> Option<Received> {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let head = lines.collect::<Vec<_>>().join("\n").to_lowercase();
    let mut body = vec![0; head.lines().find_map(|line| line.strip_prefix("content-length: "))?.parse().ok()?];
    reader.read_exact(&mut body).ok()?;
    Some(Received { head, body: serde_json::from_slice(&body).ok()? })
}
