package rtp_hook;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.locks.LockSupport;

/** Sends rtp lines of JSON, and waits for its answers. */
final class Events {
    /** Taken before a test can change it. */
    private static final String MODULE = quote(System.getProperty("user.dir"));
    private static OutputStream file;

    /** Each field is written as in `"seconds":2`. */
    static synchronized void send(String event, String... fields) throws IOException {
        StringBuilder line = new StringBuilder("{\"event\":" + quote(event) + ",\"module\":" + MODULE);
        line.append(",\"task\":").append(quote(Recorder.TASK));
        for (String field : fields) {
            line.append(',').append(field);
        }
        if (file == null) {
            file = new FileOutputStream(new File(Agent.folder, "events.jsonl"), true);
        }
        file.write(line.append("}\n").toString().getBytes(StandardCharsets.UTF_8));
    }

    /** Every answer is a list of indices. It throws if rtp has gone. */
    static List<Integer> ask(String event, String fields) throws IOException {
        File answer = new File(Agent.folder, "reply-" + UUID.randomUUID());
        send(event, fields, "\"reply\":" + quote(answer.getName()));
        while (!answer.exists() && Agent.folder.exists()) {
            // Unlike `sleep`, this leaves a thread as it is that a test has interrupted.
            LockSupport.parkNanos(1_000_000);
        }
        List<Integer> indices = new ArrayList<>();
        for (String number : new String(Files.readAllBytes(answer.toPath()), StandardCharsets.UTF_8).split("\\D+")) {
            if (!number.isEmpty()) {
                indices.add(Integer.parseInt(number));
            }
        }
        return indices;
    }

    static String quote(Object value) {
        StringBuilder json = new StringBuilder("\"");
        for (char letter : (value == null ? "" : value.toString()).toCharArray()) {
            if (letter < ' ' || letter == '"' || letter == '\\') {
                json.append(letter < 16 ? "\\u000" : "\\u00").append(Integer.toHexString(letter));
            } else {
                json.append(letter);
            }
        }
        return json.append('"').toString();
    }
}
