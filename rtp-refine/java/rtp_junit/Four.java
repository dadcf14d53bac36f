package rtp_junit;

import org.junit.runner.JUnitCore;
import org.junit.runner.Request;
import org.junit.runner.Result;

/** Runs one test with JUnit 4. Either this file or Five.java is compiled. */
final class Framework {
    /** "passed", "skipped", or the class of what made it fail. */
    static String run(Class<?> test, String method) {
        Result result = new JUnitCore().run(Request.method(test, method));
        if (!result.wasSuccessful()) {
            return result.getFailures().get(0).getException().getClass().getName();
        }
        return result.getRunCount() == 0 ? "skipped" : "passed";
    }
}
