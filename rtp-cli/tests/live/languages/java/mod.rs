mod affected;
mod commands;

use super::{Sample, mutates};
use crate::Repo;

const SHOP: &str = r#"
--- .gitignore
target
build
.gradle
--- src/main/java/shop/Money.java
package shop;

public class Money {
    public static int levy(int amount) {
        return amount * 2;
    }
}
--- src/test/java/shop/TaxTest.java
package shop;

import static org.junit.Assert.assertEquals;

import org.junit.Test;

public class TaxTest {
    @Test
    public void doubles() {
        assertEquals(4, Money.levy(2));
    }

    @Test
    public void isThere() {}
}
--- src/test/java/shop/Contract.java
package shop;

abstract class Contract {
    @org.junit.jupiter.api.Test
    void inherited() {}
}
--- src/test/java/shop/CartTest.java
package shop;

import org.junit.jupiter.api.*;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CartTest extends Contract {
    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void holds(int count) {}

    @Test
    @Disabled
    void waits() {}

    @Nested
    class WhenEmpty {
        @Test
        @DisplayName("costs nothing")
        void isFree() {}
    }
}
--- src/test/java/shop/PostTest.java
package shop;

public class PostTest extends junit.framework.TestCase {
    public void testStamps() { assertTrue(true); }
}
--- src/test/java/live/LiveTest.java
package live;

class LiveTest {
    @org.junit.jupiter.api.Test
    void excludedByTheBuild() { throw new Error("it ran"); }
}"#;

const POM: &str = r#"
--- .mvn/maven.config
--offline -Dmaven.repo.local=REPOSITORY
--- pom.xml
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>
  <properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
  <dependencies>
    <dependency><groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter-engine</artifactId><version>debian</version></dependency>
    <dependency><groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter-params</artifactId><version>debian</version></dependency>
    <dependency><groupId>org.junit.vintage</groupId><artifactId>junit-vintage-engine</artifactId><version>debian</version></dependency>
  </dependencies>
  <build><plugins>
    <plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.0</version></plugin>
    <plugin><artifactId>maven-compiler-plugin</artifactId><version>3.10.1</version></plugin>
    <plugin><artifactId>maven-surefire-plugin</artifactId><version>2.22.3</version>
      <configuration><excludes><exclude>live/**</exclude></excludes></configuration>
    </plugin>
  </plugins></build>
</project>"#;

const GRADLE: &str = r#"
--- settings.gradle
rootProject.name = 'shop'
--- gradle.properties
org.gradle.daemon.idletimeout=20000
--- build.gradle
plugins { id 'java' }
dependencies {
    def jars = ['junit-jupiter-api', 'junit-jupiter-engine', 'junit-jupiter-params', 'junit-vintage-engine', 'junit4', 'hamcrest',
        'junit-platform-commons', 'junit-platform-engine', 'junit-platform-launcher', 'opentest4j', 'apiguardian-api']
    testImplementation files(jars.collect { "/usr/share/java/${it}.jar" })
}
test {
    useJUnitPlatform()
    exclude 'live/**'
}"#;

fn check(build: &str, program: &'static str) {
    let sample = Sample {
        files: format!("{SHOP}{build}"),
        words: "",
        program,
        tests: &[
            "src/test/java/shop/CartTest.java::CartTest::WhenEmpty::isFree",
            "src/test/java/shop/CartTest.java::CartTest::holds[1]",
            "src/test/java/shop/CartTest.java::CartTest::holds[2]",
            "src/test/java/shop/CartTest.java::CartTest::inherited",
            "src/test/java/shop/CartTest.java::CartTest::waits (skipped)",
            "src/test/java/shop/PostTest.java::PostTest::testStamps",
            "src/test/java/shop/TaxTest.java::TaxTest::doubles",
            "src/test/java/shop/TaxTest.java::TaxTest::isThere",
        ],
        fault: ["src/main/java/shop/Money.java", "amount * 2", "amount * 3"],
        noticer: ("src/test/java/shop/TaxTest.java::TaxTest::doubles", 10),
        typo: ["src/main/java/shop/Money.java", "amount * 2", "amont * 2"],
        crash: (
            ["src/test/java/shop/PostTest.java", "assertTrue(true)", "System.exit(7)"],
            "src/test/java/shop/PostTest.java::PostTest::testStamps",
        ),
    };
    let repo = Repo::new(&sample.files);
    sample.check(&repo);
    let edit = "return (\"\" + amount).length() + amount + 1;";
    let edit = ["src/main/java/shop/Money.java", "return amount * 2;", edit];
    mutates(&repo, edit, "4 mutants: 3 killed, 0 survived, 0 timed out, 0 crashed, 1 did not compile");
}

#[test]
#[ignore = "needs Maven, and in RTP_TEST_MAVEN_REPOSITORY a copy of Debian's maven-repo"]
fn maven() {
    check(&POM.replace("REPOSITORY", &std::env::var("RTP_TEST_MAVEN_REPOSITORY").unwrap()), "mvn");
}

#[test]
#[ignore = "needs Gradle, and Debian's JUnit"]
fn gradle() {
    check(GRADLE, "gradle");
}
