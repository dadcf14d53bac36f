// Written in the manner of EvoSuite, for JUnit 4.
package optician;

import org.junit.Test;
import static org.junit.Assert.*;

public class NamedEntity_ESTest {

  @Test(timeout = 4000)
  public void test0()  throws Throwable  {
      NamedEntity namedEntity0 = new NamedEntity();
      namedEntity0.setProperty("8_f");
      String string0 = namedEntity0.getProperty();
      assertEquals("8_f", string0);
  }

  @Test(timeout = 4000)
  public void test1()  throws Throwable  {
      NamedEntity namedEntity0 = new NamedEntity();
      namedEntity0.setName("");
      String string0 = namedEntity0.getName();
      assertEquals("", string0);
  }
}
