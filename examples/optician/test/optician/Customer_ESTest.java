// Written in the manner of EvoSuite, for JUnit 5.
package optician;

import org.junit.jupiter.api.Test;
import static org.junit.jupiter.api.Assertions.*;

public class Customer_ESTest {

  @Test
  public void test0()  throws Throwable  {
      Customer customer0 = new Customer();
      customer0.setName("q]Zk7\"w");
      customer0.setCity("@Tj#0x");
      String string0 = customer0.label();
      assertEquals("q]Zk7\"w (@Tj#0x)", string0);
  }

  @Test
  public void test1()  throws Throwable  {
      Customer customer0 = new Customer();
      int int0 = customer0.fee(2731, "+vR=c^");
      assertEquals(35, int0);
  }

  @Test
  public void test2()  throws Throwable  {
      Customer customer0 = new Customer();
      int int0 = customer0.fee(18, "%h~Lp2");
      assertEquals(35, int0);
  }

  @Test
  public void test3()  throws Throwable  {
      Customer customer0 = new Customer();
      try {
        customer0.fee((-1204), (String) null);
        fail("Expecting exception: IllegalArgumentException");
      } catch(IllegalArgumentException e) {
         // negative age
      }
  }

  @Test
  public void test4()  throws Throwable  {
      Customer customer0 = new Customer();
      customer0.setName("#r{9x");
      boolean boolean0 = customer0.answersTo("#r{9x");
      assertTrue(boolean0);
  }
}
